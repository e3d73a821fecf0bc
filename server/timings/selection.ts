import { DAY_MS } from "../platform/model/time.ts";
import { HIT_SHARE_TOLERANCE } from "./pairs.ts";

// Which of a server's indexes are worth timing, from what the store knows of them.

/** A smaller index fits in one scan's ring of buffers, so a second scan of it reads nothing. */
export const SMALLEST_TIMED_BYTES = 1024 * 1024;

const MOST_REQUESTED_INDEXES = 10;
/** Even numbers, so that each run has both orders equally often. */
export const REQUESTED_PAIRS = 6;
export const SCHEDULED_PAIRS = 2;
/** With fewer there is no confidence interval. */
const FEWEST_JUDGED_PAIRS = 4;

export interface StreamableIndex {
  id: number;
  sizeBytes: number;
  /** The last snapshot's. Its hits and reads include the table pages that it checked. An estimate has no counts. */
  lastScan: { atMs: number } & Record<"indexPages" | "tablePages" | "pagesHit" | "pagesRead", number | null>;
  lastPair: { atMs: number; pagesHit: number; pagesRead: number } | null;
}

export interface Streamable {
  /** In any of the server's databases. */
  canStream: boolean;
  blockBytes: number;
  withoutExtensionCount: number;
  /** Those large enough to time, largest first. */
  indexes: StreamableIndex[];
}

/** Null if the counts cannot tell, since they mix index pages with table pages. */
function scanFoundItCached({ lastScan }: StreamableIndex): boolean | null {
  const { indexPages, tablePages, pagesHit, pagesRead } = lastScan;
  if (!indexPages || pagesHit === null || pagesRead === null) return null;
  const few = HIT_SHARE_TOLERANCE * indexPages;
  if (pagesRead <= few) return true;
  return Math.max(pagesRead - (tablePages ?? 0), indexPages - pagesHit) > few ? false : null;
}

/** Goes by the newer of the last snapshot and the last timing, so a held schedule resumes without having to run. */
export function isInSharedBuffers(index: StreamableIndex): boolean {
  const { lastScan, lastPair } = index;
  const byScan = scanFoundItCached(index);
  if (!lastPair) return byScan ?? false;
  const byPair = lastPair.pagesRead <= HIT_SHARE_TOLERANCE * (lastPair.pagesHit + lastPair.pagesRead);
  if (lastPair.atMs >= lastScan.atMs) return byPair;
  // Where snapshots cannot tell, one timing a day does.
  return byScan ?? (byPair && lastScan.atMs - lastPair.atMs < DAY_MS);
}

/** True also before the first snapshot, which is queued ahead of the timing. */
export function isWorthScheduling(streamable: Streamable | null, maxBytes: number): boolean {
  return (
    streamable?.indexes.some((index) => index.sizeBytes <= maxBytes && !isInSharedBuffers(index)) ?? true
  );
}

/** One scan warms the caches, and each pair is two more. */
function scanCount(pairCount: number): number {
  return 2 * pairCount + 1;
}

export interface Selection {
  indexIds: number[];
  pairCount: number;
  readBytes: number;
  overBudgetCount: number;
}

/** The largest indexes that one run can time often enough for a confidence interval. `indexes` are largest first. */
export function selectLargest(
  indexes: readonly Pick<StreamableIndex, "id" | "sizeBytes">[],
  budgetBytes: number,
): Selection {
  const roomBytes = budgetBytes / scanCount(FEWEST_JUDGED_PAIRS);
  const indexIds: number[] = [];
  let totalBytes = 0;
  for (const { id, sizeBytes } of indexes) {
    if (indexIds.length === MOST_REQUESTED_INDEXES || totalBytes + sizeBytes > roomBytes) continue;
    indexIds.push(id);
    totalBytes += sizeBytes;
  }
  const pairCount =
    totalBytes * scanCount(REQUESTED_PAIRS) <= budgetBytes ? REQUESTED_PAIRS : FEWEST_JUDGED_PAIRS;
  const overBudgetCount = indexes.filter(({ sizeBytes }) => sizeBytes > roomBytes).length;
  return { indexIds, pairCount, readBytes: totalBytes * scanCount(pairCount), overBudgetCount };
}
