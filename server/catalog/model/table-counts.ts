import type { Listing } from "./listing.ts";

// What happened to a table between two readings of one node's counters.

export const TABLE_COUNTS = [
  "sequentialScanCount",
  "insertCount",
  "updateCount",
  "deleteCount",
  "hotUpdateCount",
  "newPageUpdateCount",
  "indexScanCount",
] as const;
export type TableCountName = (typeof TABLE_COUNTS)[number];
export type TableCounts = Record<TableCountName, number>;

/** How far back one node's counters of a database go. Its times are by the server's clock. */
export interface CounterWindow {
  /** Null if the server would not say. */
  since: string | null;
  until: string | null;
  /** `since` is the database's last reset. Otherwise it is when the server's statistics began, and the database may be younger. */
  wasReset: boolean;
  commitCount: number | null;
}

export function counterWindowOf({ countersResetAt, progress }: Listing): CounterWindow {
  const { sharedResetSeconds, readAt, commitCount } = progress;
  const starts = (sharedResetSeconds ?? []).filter(Boolean);
  const since = countersResetAt ?? (starts.length > 0 ? 1000 * Math.min(...starts) : null);
  const iso = (time: string | number | null): string | null =>
    time === null ? null : new Date(time).toISOString();
  return { since: iso(since), until: iso(readAt), wasReset: countersResetAt !== null, commitCount };
}

export function windowMs({ since, until }: Pick<CounterWindow, "since" | "until">): number | null {
  return since && until ? Math.max(0, Date.parse(until) - Date.parse(since)) : null;
}

/** A valid index that enforces nothing and supports no foreign key. A partitioned one stands for its partitions. */
export interface UnscannedIndex {
  schema: string;
  name: string;
  tableSchema: string;
  table: string;
  sizeBytes: number | null;
  /** If it is above 0, the last of them is long past. */
  scanCount: number;
  /** Null without a scan, and before PostgreSQL 16. */
  lastScanAt: string | null;
  /** It has seen fewer writes than its table, so it was built after the counters began. False proves nothing. */
  isYounger: boolean;
}

/** What the server's own counters show as never or long not scanned. That is no proof that an index is unused. */
export interface UnscannedIndexes<Index = UnscannedIndex> extends Omit<CounterWindow, "commitCount"> {
  /** Their scans are not counted here. Null if the server would not say. */
  uncountedStandbys: number | null;
  /** Largest first. */
  indexes: Index[];
}

/** `counts` are in the order of `TABLE_COUNTS`. The last is a running total, which a reset does not touch. */
export function countsSince(last: readonly number[], counts: readonly number[], wereLost: boolean): number[] {
  const isServers = (at: number): boolean => TABLE_COUNTS[at] !== "indexScanCount";
  const wasReset = wereLost || counts.some((count, at) => isServers(at) && count < (last[at] ?? 0));
  return counts.map((count, at) =>
    wasReset && isServers(at) ? count : Math.max(0, count - (last[at] ?? 0)),
  );
}
