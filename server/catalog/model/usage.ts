/** A server's own counters for one index. They start again at a reset. */
export interface UsageCounters {
  scanCount: number;
  entriesRead: number;
}

/** The counters of an index's table, since their last reset. */
export interface TableActivity {
  rowsInserted: number;
  rowsDeleted: number;
  /** Updates that were not HOT, and so made new entries. */
  rowsMoved: number;
  liveRows: number;
  deadRows: number;
  /** By the catalog, which a reset leaves alone. */
  catalogRows: number | null;
  /** The index's own rows and pages, as its build, a VACUUM or an ANALYZE last counted them. 0.1.0 stored neither. */
  indexRows?: number | null;
  indexPages?: number;
  /** By the catalog too, and never of a TOAST table but of its owner. 0.1.0 did not store it. */
  heapBytes?: number | null;
  /** For a trained index: the type and the dimensions of its key, which tell how many rows its file can hold. */
  trainedKey?: { keyType: string; keyModifier: number } | null;
  /** The index's own: how often any of its pages was visited, and from PostgreSQL 16 its last scan. 0.1.0 stored neither. */
  pageVisitCount?: number;
  lastScanAt?: string | null;
  vacuumedAt: string | null;
  /** The table's own setting. */
  hasAutovacuum: boolean;
}

export interface Counters extends UsageCounters {
  activity: TableActivity;
  /** Rows inserted, updated and deleted in the index's table. */
  tableWrites: number;
  /** Times that the table was vacuumed or analysed. */
  tableMaintenance: number;
}

/** A table's own counters, since their last reset. A standby counts none of this. */
export interface TableCounters {
  rowsInserted: number;
  rowsUpdated: number;
  /** These four are missing until the table's first listing after an upgrade. The second is null before PostgreSQL 16. */
  hotUpdateCount?: number;
  newPageUpdateCount?: number | null;
  sequentialScanCount?: number;
  sequentialRowsRead?: number;
  rowsDeleted: number;
  liveRows: number;
  deadRows: number;
  /** By hand or by autovacuum, whichever was later. */
  vacuumedAt: string | null;
  /** Rows inserted, updated and deleted. */
  tableWrites: number;
  /** Times that it or its TOAST table was vacuumed. */
  tableMaintenance: number;
}

/** Scans and entries, added up across resets and over a cluster's nodes. */
export interface Usage extends UsageCounters {
  /** When Leafwatch first read them. The counts include what they held by then. */
  observedSince: string;
  observedAt: string;
  /** The newest reading that showed new scans. Null if none has since `observedSince`. */
  lastUsedAt: string | null;
  /** One for each insert into its table, and each update that was not HOT. Null until they are counted. */
  entriesWritten: number | null;
  /** Some of those rows may have got no entry: the index is partial, is BRIN, or was built after them. */
  isWrittenUpperBound: boolean;
}
