import type { Figures } from "../catalog/model/figures.ts";

type Counts = Pick<Figures, "internalPages" | "leafPages" | "leafDensityPercent">;

/** The usual guess at a rebuilt size: today's leaves, packed to the fill factor. */
export function scaleDensityToFillFactor(
  counts: Counts,
  fillFactorPercent: number,
  blockBytes: number,
): number | null {
  const { internalPages, leafPages, leafDensityPercent } = counts;
  if (internalPages === null || leafPages === null) return null;
  if (leafPages === 0) return blockBytes;
  const leaves = Math.max(1, Math.round((leafPages * (leafDensityPercent ?? 0)) / fillFactorPercent));
  const parents = leaves > 1 ? Math.max(1, Math.round((internalPages * leaves) / leafPages)) : 0;
  return (1 + leaves + parents) * blockBytes;
}
