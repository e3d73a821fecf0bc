import type { Figures } from "../../catalog/model/figures.ts";
import { DEFAULT_THRESHOLDS } from "../../thresholds/model.ts";
import type { IndexStatistics, RebuiltEstimate } from "../model.ts";
import { mergesDuplicates } from "./entries.ts";
import { isAnswer, isClearBloat, OTHER_FILE, REMEDIES } from "./estimate.ts";
import { alignUp, type PageRule } from "./pages.ts";
import { rebuiltRange, type SizeRange } from "./range.ts";

/** Below this share, dead rows or duplicates are not worth a remark. */
const NOTABLE_SHARE = 0.05;
/** A posting list takes up to a tenth of a page, so a build may leave that much free at any fill factor. */
const POSTING_FILL_PERCENT = 90;
/** Of a page. */
const WIDE_TUPLE_PERCENT = 3;
/** Autovacuum lets a healthy table come close to this share of dead rows. */
const MANY_DEAD_SHARE = DEFAULT_THRESHOLDS.deadPercent / 100;
/** A null takes 6 bytes in a posting list, and 20 as a tuple with its line pointer. */
const SPLIT_NULL_BYTES = 14;
const SPLITS_LISTS =
  "The index may hold deduplicated entries, such as the nulls of a unique index, which a rebuild would store separately.";

export interface CorrectionInput extends PageRule {
  figures: Pick<Figures, "sizeBytes" | "internalPages" | "leafPages" | "leafDensityPercent">;
  /** Null if they could not be read. */
  statistics: IndexStatistics | null;
}

function mayHoldDuplicates(statistics: IndexStatistics): boolean {
  const hasDistinctColumn = statistics.columns.some(
    ({ sample }) => sample && sample.distinct < NOTABLE_SHARE - 1,
  );
  return mergesDuplicates(statistics) !== false && !hasDistinctColumn;
}

function nameCauses(deadRows: boolean, duplicates: boolean): string {
  return [deadRows && "entries of dead tuples", duplicates && "keys not yet deduplicated"]
    .filter(Boolean)
    .join(" and ");
}

/** A build closes a page a whole tuple early, so wide entries can leave it well under the fill factor. */
function reachableFillPercent({ figures, statistics, fillFactorPercent }: CorrectionInput): number {
  const rows = Math.max(statistics?.indexRows ?? 0, (!statistics?.isPartial && statistics?.liveRows) || 0);
  if (rows === 0) return fillFactorPercent;
  const tuplePercent = Math.min(
    100 / 3,
    ((figures.leafPages ?? 0) * (figures.leafDensityPercent ?? 0)) / rows,
  );
  if (tuplePercent < WIDE_TUPLE_PERCENT) return fillFactorPercent;
  return Math.max(tuplePercent, Math.min(fillFactorPercent - tuplePercent, 100 - 2 * tuplePercent));
}

/** The formula at a lower fill, but never so low that it predicts growth of its own. */
function scaleLoosely(input: CorrectionInput, fillPercent: number): number | null {
  const { figures, fillFactorPercent, blockBytes } = input;
  const [plainBytes, looseBytes] = [fillFactorPercent, fillPercent].map((percent) =>
    scaleDensityToFillFactor(figures, percent, blockBytes),
  );
  if (!plainBytes || !looseBytes || figures.sizeBytes === null) return null;
  return Math.max(plainBytes, Math.min(figures.sizeBytes, looseBytes));
}

/** Density says too little where a build splits posting lists, so the rows decide. */
function allowForSplitLists(
  { statistics, fillFactorPercent, blockBytes }: CorrectionInput,
  range: SizeRange,
  { formulaBytes, leastBytes, sizeBytes }: Record<"formulaBytes" | "leastBytes" | "sizeBytes", number>,
): RebuiltEstimate {
  const splitsOnlyNulls = statistics?.isUnique && statistics.columns.length === 1;
  const addedBytes = splitsOnlyNulls
    ? (100 * SPLIT_NULL_BYTES * range.splitRows) / fillFactorPercent
    : Number.POSITIVE_INFINITY;
  const mostBytes = Math.max(leastBytes, Math.min(range.mostBytes, formulaBytes + addedBytes));
  const isSettled = mostBytes - leastBytes <= NOTABLE_SHARE * sizeBytes;
  return {
    rebuiltBytes: isAnswer(leastBytes, mostBytes, sizeBytes)
      ? alignUp(Math.min(mostBytes, Math.max(sizeBytes, leastBytes)), blockBytes)
      : null,
    leastRebuiltBytes: leastBytes,
    caveat: isSettled ? null : `${SPLITS_LISTS} ${REMEDIES[range.uncertainty]}`,
  };
}

/**
 * Density counts the bytes in use, of which a rebuild may not need all. The most that the live rows can need
 * caps it. The dead-row counter only widens the range, since it outlasts a rebuild.
 */
export function correctDensityFormula(input: CorrectionInput): RebuiltEstimate {
  const { figures, statistics, fillFactorPercent, blockBytes } = input;
  const reachablePercent = reachableFillPercent(input);
  const plainBytes = scaleLoosely(input, reachablePercent);
  const { sizeBytes } = figures;
  if (plainBytes === null || sizeBytes === null || plainBytes <= 2 * blockBytes)
    return { rebuiltBytes: plainBytes, leastRebuiltBytes: plainBytes, caveat: null };
  const range = statistics && rebuiltRange(statistics, sizeBytes, { fillFactorPercent, blockBytes });
  if (!range) return { rebuiltBytes: null, leastRebuiltBytes: null, caveat: OTHER_FILE };

  const deadRows = statistics.deadRows === null || range.deadShare > NOTABLE_SHARE;
  const duplicates = mayHoldDuplicates(statistics);
  const fillPercent = duplicates ? Math.min(reachablePercent, POSTING_FILL_PERCENT) : reachablePercent;
  const formulaBytes = scaleLoosely(input, fillPercent) ?? plainBytes;
  const leastBytes = Math.max(range.leastBytes, Math.round(formulaBytes * (1 - range.deadShare)));
  const isCorrected =
    (deadRows || duplicates) && isClearBloat(formulaBytes - range.mostBytes, sizeBytes, blockBytes);
  if (range.splitRows > 0 && isClearBloat(range.mostBytes - formulaBytes, sizeBytes, blockBytes))
    return allowForSplitLists(input, range, { formulaBytes, leastBytes, sizeBytes });

  const rebuiltBytes = isCorrected ? range.mostBytes : formulaBytes;
  const leastRebuiltBytes = Math.min(rebuiltBytes, isCorrected ? range.leastBytes : leastBytes);
  if (range.deadShare >= MANY_DEAD_SHARE && !isAnswer(leastRebuiltBytes, rebuiltBytes, sizeBytes))
    return { rebuiltBytes: null, leastRebuiltBytes, caveat: REMEDIES["dead-rows"] };
  const isOpen = Math.min(rebuiltBytes, sizeBytes) - range.leastBytes > NOTABLE_SHARE * sizeBytes;
  const more = " The bloat may be higher.";
  const overlooked = nameCauses(deadRows, duplicates && isOpen);
  const caveat = isCorrected
    ? `Corrected from statistics for ${nameCauses(deadRows, duplicates)}.${isOpen ? more : ""}`
    : overlooked &&
      `Calculated from leaf density, which does not account for ${overlooked}.${more} ${deadRows ? "Run VACUUM (ANALYZE) on the table to find out." : "The leafwatch extension can measure this."}`;
  return { rebuiltBytes, leastRebuiltBytes, caveat: caveat || null };
}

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
