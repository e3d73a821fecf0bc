import type { LabCell } from "@/server/lab/model.ts";

/** `apart` is a part of `both`. The other four divide the cells among them. */
export const MATCH_KINDS = ["both", "apart", "only-a", "only-b", "neither"] as const;
export type MatchKind = (typeof MATCH_KINDS)[number];

export interface Match {
  /** From either run: it only describes the cell. */
  plan: LabCell;
  a: LabCell | null;
  b: LabCell | null;
}

/** Which run's speed-up is clearly the larger: null unless the two intervals lie apart. */
export function largerSide({ a, b }: Match): "a" | "b" | null {
  if (!a?.interval || !b?.interval) return null;
  if (a.interval.low > b.interval.high) return "a";
  return b.interval.low > a.interval.high ? "b" : null;
}

/** Sorts every cell of two runs by which of them measured it. */
export function matchCells(aCells: LabCell[], bCells: LabCell[]): Record<MatchKind, Match[]> {
  const matches = new Map<string, Match>(aCells.map((a) => [a.key, { plan: a, a, b: null }]));
  for (const b of bCells) matches.set(b.key, { plan: b, a: matches.get(b.key)?.a ?? null, b });
  const measuredBy = (byA: boolean, byB: boolean): Match[] =>
    [...matches.values()].filter(
      ({ a, b }) => (a?.status === "measured") === byA && (b?.status === "measured") === byB,
    );
  const both = measuredBy(true, true);
  return {
    both,
    apart: both.filter((match) => largerSide(match) !== null),
    "only-a": measuredBy(true, false),
    "only-b": measuredBy(false, true),
    neither: measuredBy(false, false),
  };
}
