import type { WatchedIndex } from "../indexes/model.ts";

/** As in the index's definition: with collation, operator class and order where those are not the defaults. */
export interface IndexColumns {
  keys: string[];
  included: string[];
  /** The WHERE clause of a partial index. */
  predicate: string | null;
}

/** Stands for a key whose text is not known. */
export const UNREAD_EXPRESSION = "(an expression)";

export interface TableIndex extends WatchedIndex {
  /** Null until its definition is read, if its database has not been listed since an upgrade. */
  columns: IndexColumns | null;
}

export interface TableName {
  id: number;
  schema: string;
  name: string;
}

/** For a partitioned table, these are added up over its partitions. */
export interface TableFigures {
  /** By the catalog, as of the last VACUUM or ANALYZE, and without TOAST. Known only for a table that has an index. */
  heapBytes: number | null;
  rowCount: number | null;
  indexBytes: number | null;
  /** By rebuilding its indexes. Bloat inside its margin counts as none. */
  reclaimableBytes: number | null;
  /** Valid B-trees whose bloat is unknown, and so is left out of `reclaimableBytes`. */
  unpredictedCount: number;
}

export interface TablePartition extends TableName, TableFigures {
  indexCount: number;
}

export const MOST_DROPPED_INDEXES = 20;

/** A table under Leafwatch's own id, which outlives rewrites and renames. */
export interface TableDetails extends TableName, TableFigures {
  /** The node of its cluster that is scanned. */
  serverId: number;
  serverName: string;
  database: string;
  /** False once the server's patterns leave its database out. */
  isWatched: boolean;
  /** When its database was last listed. */
  listedAt: string | null;
  droppedAt: string | null;
  /** For a partition, the table at the top of its tree. Partitioning is known only from partitioned indexes. */
  parent: TableName | null;
  /** Null unless it has a partitioned index. */
  partitionCount: number | null;
  /** Partitions that `heapBytes` and `rowCount` leave out, since they were never vacuumed or analysed. */
  unsizedPartitionCount: number;
  /** Its TOAST index too. */
  indexes: TableIndex[];
  /** The newest `MOST_DROPPED_INDEXES`. */
  droppedIndexes: TableIndex[];
}
