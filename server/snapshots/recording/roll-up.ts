import { type Figures, NO_FIGURES } from "../../catalog/model/figures.ts";
import type { Source } from "../../clusters/model.ts";
import { isAnswer } from "../../sources/estimate/estimate.ts";

type Numeric = { [Key in keyof Figures]: Figures[Key] extends number | null ? Key : never }[keyof Figures];

const WEAKEST_FIRST: Source[] = ["estimate", "pgstattuple", "sampled", "exact"];
const SUMMED: Numeric[] = [
  ...(["internalPages", "leafPages", "emptyPages", "deletedPages", "entryCount"] as const),
  ...(["deadRowBytes", "sparseLeafBytes", "freePageBytes", "unmergedBytes", "leastRebuiltBytes"] as const),
  ...(["scannedPages", "visitedTablePages", "pagesHit", "pagesRead", "scanMs"] as const),
];

function sum(values: (number | null)[]): number | null {
  return values.reduce((total, value) => (total === null || value === null ? null : total + value), 0);
}

function rootOfSquares(values: (number | null)[]): number | null {
  const squares = sum(values.map((value) => value && value * value));
  return squares && Math.sqrt(squares);
}

/** A part of no weight, such as an empty partition, need not have the figure. */
function weighted(parts: Figures[], name: Numeric, weight: Numeric, add = sum): number | null {
  const counted = parts.filter((part) => part[weight] !== 0);
  const total = add(counted.map((part) => (part[name] === null ? null : part[name] * (part[weight] ?? 0))));
  const totalWeight = sum(counted.map((part) => part[weight]));
  return total === null || !totalWeight ? null : Number((total / totalWeight).toFixed(2));
}

function sumCounts(parts: Figures[]): Figures["counts"] {
  if (parts.some(({ counts }) => counts === null)) return null;
  const totals: Record<string, number> = {};
  for (const [name, count] of parts.flatMap(({ counts }) => Object.entries(counts ?? {})))
    totals[name] = (totals[name] ?? 0) + count;
  return totals;
}

/** Partitions with no prediction count as unchanged, unless they could hide too much for that. */
function prediction(parts: Figures[]): Pick<Figures, "rebuiltBytes" | "caveat"> {
  const unpredicted = parts.filter(({ rebuiltBytes }) => rebuiltBytes === null);
  const sizeBytes = sum(parts.map((part) => part.sizeBytes));
  const mostBytes = sum(parts.map((part) => part.rebuiltBytes ?? part.sizeBytes));
  const leastBytes = sum(parts.map((part) => part.rebuiltBytes ?? part.leastRebuiltBytes ?? 0)) ?? 0;
  const caveat = [...unpredicted, ...parts].find((part) => part.caveat)?.caveat ?? null;
  if (unpredicted.length === 0) return { rebuiltBytes: mostBytes, caveat };
  if (unpredicted.length === parts.length || !mostBytes || !isAnswer(leastBytes, mostBytes, sizeBytes ?? 0))
    return { rebuiltBytes: null, caveat };
  return {
    rebuiltBytes: mostBytes,
    caveat: `${unpredicted.length} of its ${parts.length} partitions have no prediction, so a rebuild may give back more.`,
  };
}

/** A partitioned index's figures, from the newest of each partition. A total is unknown if any part of it is. */
export function rollUp(partitions: readonly (Figures | null)[]): Figures {
  if (partitions.length === 0) return { ...NO_FIGURES, sizeBytes: 0 };
  const parts = partitions.map((part) => part ?? NO_FIGURES);
  const rebuiltMarginBytes = rootOfSquares(parts.map((part) => part.rebuiltMarginBytes));
  return {
    ...NO_FIGURES,
    ...Object.fromEntries(SUMMED.map((name) => [name, sum(parts.map((part) => part[name]))])),
    source: WEAKEST_FIRST.find((source) => parts.some((part) => part.source === source)) ?? null,
    ...prediction(parts),
    sizeBytes: sum(parts.map(({ sizeBytes }) => sizeBytes)),
    rebuiltMarginBytes: rebuiltMarginBytes && Math.round(rebuiltMarginBytes),
    leafDensityPercent: weighted(parts, "leafDensityPercent", "leafPages"),
    densityMarginPoints: weighted(parts, "densityMarginPoints", "leafPages", rootOfSquares),
    leafFragmentationPercent: weighted(parts, "leafFragmentationPercent", "leafPages"),
    fragmentationMarginPoints: weighted(parts, "fragmentationMarginPoints", "leafPages", rootOfSquares),
    deadEntryPercent: weighted(parts, "deadEntryPercent", "entryCount"),
    freePercent: weighted(parts, "freePercent", "sizeBytes"),
    freeMarginPoints: weighted(parts, "freeMarginPoints", "sizeBytes", rootOfSquares),
    counts: sumCounts(parts),
  };
}
