import type { IndexStatistics } from "../model.ts";
import { estimateBuildBytes, mergedOnlyByInsertsShare } from "./entries.ts";
import { shareMargin } from "./keys.ts";
import type { PageRule } from "./pages.ts";

// The range of sizes that a rebuild could have, allowing for the age of the statistics.

/** Twice the share at which autovacuum analyzes a table by default. */
const STALE_SHARE = 0.2;

/** What most keeps the range from being narrower. */
export type Uncertainty =
  "dead-rows" | "grown" | "no-counters" | "not-analyzed" | "no-samples" | "stale" | "inconclusive";

export interface SizeRange {
  leastBytes: number;
  /** A fresh index is not larger than this. Infinite where nothing bounds it. */
  mostBytes: number;
  /** The share of its entries that may belong to dead rows, as far as anything has counted them. */
  deadShare: number;
  /** Rows that may be in posting lists today, and would each get a tuple of their own. */
  splitRows: number;
  /** The size if the index needs this much for each row. */
  bytesAt(bytesPerRow: number): number;
  /** When rows were last counted. Null where that is too rough to compare with later. */
  bytesPerRow: number | null;
  uncertainty: Uncertainty;
}

/** ANALYZE counts a partial index's rows in its sample, where a rare condition is met by few or none. */
function countMarginRows({ isPartial, indexRows, tableRows, sampleRows }: IndexStatistics): number {
  if (!isPartial || !tableRows) return 0;
  return tableRows * shareMargin((indexRows ?? 0) / tableRows, { rows: tableRows, sampledRows: sampleRows });
}

/**
 * The live counter can only raise the count. Writes just before an ANALYZE are counted again after it, so an
 * excess that dead rows could explain is not believed.
 */
function currentRows({ isPartial, indexRows, tableRows, liveRows, deadRows }: IndexStatistics): number {
  const counted = indexRows ?? 0;
  const countedInTable = isPartial ? Math.max(counted, tableRows ?? 0) : counted;
  const live = (liveRows ?? 0) - Math.min(deadRows ?? 0, countedInTable);
  if (!isPartial) return Math.max(counted, live);
  return tableRows ? counted * Math.max(1, live / countedInTable) : counted;
}

/**
 * Rows may have died since the index's were counted. A VACUUM that skips the indexes leaves no dead row on the
 * counter, but lowers the table's count. A partial index is taken to have its share of the table's dead rows.
 */
function survivingRows(statistics: IndexStatistics): number {
  const { isPartial, tableRows, liveRows, deadRows } = statistics;
  const rows = currentRows(statistics);
  if (tableRows === null && liveRows === null) return rows;
  const inTable = Math.max(liveRows ?? 0, (tableRows ?? 0) - (deadRows ?? 0));
  if (!isPartial) return Math.min(rows, inTable);
  return deadRows ? (rows * inTable) / (inTable + deadRows) : rows;
}

function deadShareOf(statistics: IndexStatistics): number {
  const { isPartial, indexRows, deadRows } = statistics;
  const surviving = survivingRows(statistics);
  const dead = isPartial
    ? currentRows(statistics) - surviving
    : Math.max(deadRows ?? 0, (indexRows ?? 0) - surviving);
  return dead > 0 ? dead / (dead + surviving) : 0;
}

function unseenShareOf({ isAnalyzed, rowsChangedSinceAnalyze, tableRows }: IndexStatistics): number {
  if (!isAnalyzed || rowsChangedSinceAnalyze === null) return 1;
  return Math.min(1, rowsChangedSinceAnalyze / Math.max(1, tableRows ?? 0));
}

function uncertaintyOf(statistics: IndexStatistics, grownShare: number): Uncertainty {
  const { isAnalyzed, isToast, columns } = statistics;
  if (deadShareOf(statistics) > STALE_SHARE / 2) return "dead-rows";
  if (grownShare > STALE_SHARE / 2 || isToast) return "grown";
  if (isAnalyzed === null) return "no-counters";
  if (!isAnalyzed) return "not-analyzed";
  if (columns.some(({ sample }) => sample === null)) return "no-samples";
  return unseenShareOf(statistics) > STALE_SHARE / 4 ? "stale" : "inconclusive";
}

/** Null if the statistics are of another file: an index never shrinks in place. */
export function rebuiltRange(
  statistics: IndexStatistics,
  sizeBytes: number,
  rule: PageRule,
): SizeRange | null {
  const countedRows = statistics.indexRows ?? 0;
  const countedBytes = statistics.indexRows === null ? 0 : statistics.indexPages * rule.blockBytes;
  if (countedBytes > sizeBytes) return null;
  // Pages added since the count may all hold live rows, even ones that no counter has seen yet.
  const grownBytes = sizeBytes - Math.max(countedBytes, rule.blockBytes);
  const rows = currentRows(statistics);
  const marginRows = countMarginRows(statistics);
  const atMost = (bytesOf: (rows: number) => number): number =>
    Math.max(
      bytesOf(countedRows + marginRows) + grownBytes,
      rows > countedRows ? bytesOf(rows + marginRows) : 0,
    );

  const unseenShare = unseenShareOf(statistics);
  const unsampled = {
    ...statistics,
    columns: statistics.columns.map((column) => ({ ...column, sample: null })),
  };
  const mostWith = (trusted: IndexStatistics, share: number): number =>
    atMost((rows) =>
      estimateBuildBytes({ ...rule, statistics: trusted, rows, unseenShare: share, side: "most" }),
    );
  const mostBytes = Math.min(
    mostWith(unsampled, 0),
    unseenShare > STALE_SHARE ? Number.POSITIVE_INFINITY : mostWith(statistics, unseenShare),
  );
  // Samples of unknown age still serve for the least size. Those that are known to be stale do not.
  const sampled = statistics.isAnalyzed && unseenShare > STALE_SHARE ? unsampled : statistics;
  const leastOf = (rows: number): number =>
    estimateBuildBytes({ ...rule, statistics: sampled, rows, unseenShare: 0, side: "least" });
  const surviving = survivingRows(statistics);
  return {
    // The live counter can run too high, so it alone never predicts growth.
    leastBytes: Math.min(leastOf(surviving), Math.max(sizeBytes, leastOf(countedRows)), mostBytes),
    mostBytes,
    deadShare: deadShareOf(statistics),
    splitRows: (rows + marginRows) * mergedOnlyByInsertsShare(sampled),
    bytesAt: (bytesPerRow) => atMost((rows) => rule.blockBytes + rows * bytesPerRow),
    // A figure that is too low would stay the best for ever, so the rows are taken at their fewest.
    bytesPerRow:
      countedRows > 2 * marginRows && countedBytes > 0 ? countedBytes / (countedRows - marginRows) : null,
    uncertainty: uncertaintyOf(statistics, grownBytes / sizeBytes),
  };
}
