/** One row of pg_stat_database, on one node. */
export interface ChecksumFailures {
  /** Since the statistics were last reset. */
  count: number;
  /** By Leafwatch's clock. The store keeps it when a reset makes the server forget it. */
  lastAt: string | null;
}

/** Of a database's own files, and of the catalogs that all databases share. */
export type ChecksumReading = Record<"own" | "shared", ChecksumFailures>;
