import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { shareMargin } from "../estimate/keys.ts";
import type { IndexedRows, KindFacts, Range } from "./model.ts";

// An index's live rows where its table cannot be sampled.

/** ANALYZE and our table scan both count in a sample. */
const COUNT_MARGIN_SHARE = 0.02;
/** So many rows may change before autovacuum analyzes a table. */
const UNCOUNTED_SHARE = 0.1;

/** As the planner has it: the last count, scaled by the table's growth. Null if it has only a guess. */
export function plannedRows({ tablePages, tableCountedRows, tableCountedPages }: KindFacts): number | null {
  if (tablePages === 0) return 0;
  if (tableCountedRows === null || tableCountedPages === 0) return null;
  return (tableCountedRows * tablePages) / tableCountedPages;
}

function around(least: number, most: number, marginShare: number): Range {
  return { least: least * (1 - marginShare), most: most * (1 + marginShare) };
}

/**
 * Writes just before a VACUUM or an ANALYZE are counted again after it, so the live counter can be far off either
 * way. It only widens the range, and an excess that dead tuples could explain is not believed.
 */
function tableRows(facts: KindFacts): Range | null {
  const { liveRows, deadRows, tableCountedRows } = facts;
  const planned = plannedRows(facts);
  if (liveRows === null) return planned === null ? null : around(planned, planned, UNCOUNTED_SHARE);
  // An empty table's count says nothing of later rows, and the counters may have been reset since they came.
  if (planned === null) return { least: liveRows, most: Number.POSITIVE_INFINITY };
  const believed = liveRows - Math.min(deadRows ?? 0, tableCountedRows ?? 0);
  const isCountedTwice = liveRows === 0 && (deadRows ?? 0) > planned;
  return around(
    isCountedTwice ? planned : Math.min(planned, liveRows),
    Math.max(planned, believed),
    COUNT_MARGIN_SHARE,
  );
}

/** The share of the table's rows that the index's own count gives. It may or may not leave out nulls. */
function countedShare(facts: KindFacts, blockBytes: number): Range {
  const { countedRows, countedPages, tableCountedRows, sampleRows, sizeBytes } = facts;
  if (countedRows === null || !tableCountedRows || !accessMethodOf(facts).hasEntryPerRow)
    return { least: 0, most: 1 };
  const share = Math.min(1, countedRows / tableCountedRows);
  const margin = shareMargin(share, { rows: tableCountedRows, sampledRows: sampleRows });
  // A VACUUM that removes nothing counts the table's rows, and not the index's.
  const growth = sizeBytes / blockBytes / Math.max(1, countedPages);
  const isCurrent = growth <= 1 + UNCOUNTED_SHARE;
  return { least: Math.max(0, share - margin), most: isCurrent ? Math.min(1, (share + margin) * growth) : 1 };
}

/** Null if nothing has counted them. */
export function countedRows(
  facts: KindFacts,
  scannedRows: number | null,
  blockBytes: number,
): IndexedRows | null {
  const all = scannedRows === null ? tableRows(facts) : around(scannedRows, scannedRows, COUNT_MARGIN_SHARE);
  if (!all) return null;
  const share = countedShare(facts, blockBytes);
  const least = all.least * share.least;
  const rows = facts.isPartial ? { least, most: all.most * share.most } : all;
  const from = scannedRows === null ? "statistics" : "table scan";
  return { from, rows, entries: { least, most: rows.most }, valueBytes: null, repeats: null, keySizes: null };
}
