import type { Queries } from "./store.ts";

// Triggers count what ends, so that a counter survives pruning.

export interface Tally {
  kind: string;
  status: string;
  count: number;
  reclaimedBytes: number;
}

export function readTallies(db: Queries, subject: string): Promise<Tally[]> {
  return db.$queryRaw`SELECT kind, status, count::float8, reclaimed_bytes::float8 AS "reclaimedBytes"
    FROM tallies WHERE subject = ${subject}`;
}

/** What has never happened is 0 and not absent, or Prometheus's `increase` would miss its first time. */
export function countOf(tallies: Tally[], kind: string, status: string): number {
  return tallies.find((one) => one.kind === kind && one.status === status)?.count ?? 0;
}
