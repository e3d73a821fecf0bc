import type { CatalogTable } from "./listing.ts";

// When a table's updates are rarely HOT, and when an index earns too little to be worth that.

/** Below this share of HOT updates, they are rare. */
const RARELY_HOT_SHARE = 0.2;
/** An index that is scanned more often than once for this many updates that are not HOT is in regular use. */
const UPDATES_PER_SCAN = 1000;
/** About what one more entry costs: a descent of the tree. */
const PAGES_PER_ENTRY = 3;

/** The counts are of one stretch of time, whichever that is. */
export interface IndexBalance {
  /** Of the index. */
  scanCount: number;
  /** Rows updated in its table, and those of them whose update is HOT while the index exists. */
  updateCount: number;
  hotUpdateCount: number;
  tablePages: number;
}

/** It is seldom scanned, and reading the whole table each time would cost less than its entries do. */
export function earnsLittle({ scanCount, updateCount, hotUpdateCount, tablePages }: IndexBalance): boolean {
  const nonHotCount = updateCount - hotUpdateCount;
  return (
    scanCount * UPDATES_PER_SCAN <= nonHotCount && scanCount * tablePages <= nonHotCount * PAGES_PER_ENTRY
  );
}

/** No index is called `blocks-hot` unless this holds. The rule asks for more: enough updates, and room in the pages. */
export function wouldBeCalledBlocksHot(balance: IndexBalance): boolean {
  return balance.hotUpdateCount < RARELY_HOT_SHARE * balance.updateCount && earnsLittle(balance);
}

/** With fewer, their kind does not matter. */
export const MANY_UPDATES = 5000;
/** So many updates that stayed on their page show what the others would do if they had room. */
const TELLING_UPDATES = 20;
/** A page that was filled to this still has room for a tenth of its rows. */
export const ROOMY_FILL_FACTOR_PERCENT = 90;

export interface UpdateCounts {
  updateCount: number;
  hotUpdateCount: number;
  /** Those whose new row version went to another page. Null before PostgreSQL 16. */
  newPageUpdateCount: number | null;
}

export interface UpdateFacts extends UpdateCounts {
  fillFactorPercent: number;
  rowCount: number;
  /** Of all the table's indexes, and of its whole database. */
  indexScanCount: number;
  commitCount: number | null;
}

/** Why a table's updates are rarely HOT. `unclear` is either of the other two. */
export type NonHotCause = "indexed-column" | "full-pages" | "unclear";

/**
 * Some updates find room, and are HOT unless they change an indexed column, if the fillfactor leaves it, if each has a
 * transaction of its own so that pruning makes it, or if every row is updated again and again.
 */
function mustHaveFoundRoom(facts: UpdateFacts): boolean {
  const { updateCount, hotUpdateCount, fillFactorPercent, rowCount, indexScanCount, commitCount } = facts;
  if (fillFactorPercent <= ROOMY_FILL_FACTOR_PERCENT) return hotUpdateCount <= 0.02 * updateCount;
  const areSmall =
    2 * Math.min(indexScanCount, commitCount ?? 0) >= updateCount && 10 * updateCount >= rowCount;
  // Updates in bulk leave only a handful of HOT ones, however large the table is.
  return hotUpdateCount === 0 && (areSmall || updateCount >= 3 * rowCount);
}

/** Null if the updates are few, or often HOT. One that stays on its page and is not HOT has changed an indexed column. */
function whyRarelyHot(facts: UpdateFacts): NonHotCause | null {
  const { updateCount, hotUpdateCount, newPageUpdateCount } = facts;
  if (updateCount < MANY_UPDATES || hotUpdateCount >= RARELY_HOT_SHARE * updateCount) return null;
  if (newPageUpdateCount === null) return mustHaveFoundRoom(facts) ? "indexed-column" : "unclear";
  const stayedCount = updateCount - newPageUpdateCount;
  return stayedCount >= TELLING_UPDATES && 2 * hotUpdateCount < stayedCount ? "indexed-column" : "full-pages";
}

/** A table's updates by the primary's counters. A partitioned table has those of its partitions. */
export interface TableUpdates extends UpdateCounts {
  /** Null unless they are many, and rarely HOT. */
  cause: NonHotCause | null;
  /** Of the partition with the most updates. */
  fillFactorPercent: number;
}

export interface UpdatedTable extends Pick<CatalogTable, "counters" | "fillFactorPercent" | "catalogRows"> {
  /** They stand in for its counters, which may go back to when it had other indexes. */
  recentUpdates?: UpdateCounts & { since: string };
}

/** The catalog's count, unless it is missing or far behind. A reset empties the live count, and a load can double it. */
export function rowCountOf({ catalogRows, counters }: UpdatedTable): number {
  const liveRows = counters?.liveRows ?? 0;
  return liveRows > 3 * (catalogRows ?? 0) ? liveRows : (catalogRows ?? 0);
}

function updateCountsOf({ counters, recentUpdates }: UpdatedTable): UpdateCounts | null {
  if (counters?.hotUpdateCount === undefined) return null;
  const { rowsUpdated, hotUpdateCount, newPageUpdateCount = null } = counters;
  return recentUpdates ?? { updateCount: rowsUpdated, hotUpdateCount, newPageUpdateCount };
}

/** Of a table, or of all its partitions. Null if none of them has counters. */
export function sumUpdates(
  tables: readonly UpdatedTable[],
  signs: Pick<UpdateFacts, "indexScanCount" | "commitCount">,
): TableUpdates | null {
  const counted = tables.flatMap((table) => {
    const counts = updateCountsOf(table);
    return counts ? { ...counts, table } : [];
  });
  const busiest = counted.toSorted((a, b) => b.updateCount - a.updateCount)[0];
  if (!busiest) return null;
  const total = (name: keyof UpdateCounts): number => counted.reduce((sum, one) => sum + (one[name] ?? 0), 0);
  const counts = {
    updateCount: total("updateCount"),
    hotUpdateCount: total("hotUpdateCount"),
    newPageUpdateCount: busiest.newPageUpdateCount === null ? null : total("newPageUpdateCount"),
    fillFactorPercent: busiest.table.fillFactorPercent,
  };
  const rowCount = counted.reduce((sum, { table }) => sum + rowCountOf(table), 0);
  return { ...counts, cause: whyRarelyHot({ ...counts, ...signs, rowCount }) };
}

/** What a statement sets in one table. */
export interface UpdatedColumns {
  /** Null if the statement leaves that to its search_path. */
  schema: string | null;
  name: string;
  columns: string[];
}
