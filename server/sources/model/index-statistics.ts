/** Whether the set-up script's function can be called, exists but is closed to this role, or is not there. */
export type StatisticsAccess = "function" | "needs-grant" | "absent";

/** What ANALYZE found in a column, without any of its values. */
export interface ColumnSample {
  nullShare: number;
  /** Of values that are not null, as the table stores them, rounded down. */
  averageBytes: number;
  /** As in pg_stats: a count, or below zero a share of the rows. 0 is unknown. */
  distinct: number;
  /** The share of rows that each of the most common values has, largest first. */
  commonShares: number[];
}

export interface IndexColumn {
  /** False for an INCLUDE column. */
  isKey: boolean;
  isExpression: boolean;
  /** Null for a type of variable width. */
  fixedBytes: number | null;
  alignmentBytes: number;
  isNullable: boolean;
  /** The index stores it as another type than the table, and perhaps shorter. */
  isConverted: boolean;
  /** The longest list of common values that ANALYZE keeps. */
  statisticsTarget: number;
  /** Null if there is none, or this role may not see it. */
  sample: ColumnSample | null;
}

/** What the catalog says of one B-tree. It holds no names. */
export interface IndexStatistics {
  /** A build, VACUUM or ANALYZE records these two together. Null if none has. */
  indexRows: number | null;
  indexPages: number;
  tableRows: number | null;
  /** How many rows ANALYZE samples. */
  sampleRows: number;

  /** The table's counters. Null on a standby, and where nothing has been counted since a reset. */
  liveRows: number | null;
  /** Without the old versions of HOT updates, which have no entry of their own. */
  deadRows: number | null;
  rowsChangedSinceAnalyze: number | null;
  /** Whether the counters have seen an ANALYZE. Null where they are unknown. */
  isAnalyzed: boolean | null;

  isUnique: boolean;
  isPartial: boolean;
  isToast: boolean;
  /** The `deduplicate_items` option. */
  allowsDeduplication: boolean;
  /** Whether equal keys are always the same bytes. Null if only an extension's own function can tell. */
  isEqualImage: boolean | null;
  /** Its expressions compute new values, and do not hand on a stored one. */
  computesValues: boolean;
  /** Whether the table keeps values out of line, and how many of its columns can go there. */
  hasToastedValues: boolean | null;
  toastableColumns: number;
  columns: IndexColumn[];
}

export interface RebuiltEstimate {
  rebuiltBytes: number | null;
  leastRebuiltBytes: number | null;
  caveat: string | null;
}
