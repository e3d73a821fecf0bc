import { z } from "zod";
import type { TableUpdates } from "../catalog/model/hot-updates.ts";
import type { TableSpace } from "../catalog/model/table-space.ts";
import type { Gap } from "../findings/model.ts";
import type { WatchedIndex } from "../indexes/model.ts";
import { text } from "../platform/model/inputs.ts";
import { idParameter, pageQuery } from "../platform/model/paging.ts";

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

export interface TableMeasurement extends TableSpace {
  measuredAt: string;
}

/** A table under Leafwatch's own id, which outlives rewrites and renames. A partitioned one has the sums of its partitions. */
export interface MeasuredTable extends TableName {
  /** The node of its cluster that is scanned. */
  serverId: number;
  serverName: string;
  database: string;
  /** For a partition, the table at the top of its tree. */
  parent: TableName | null;
  isPartitioned: boolean;
  /** Null unless it is partitioned, and at the top of its tree. */
  partitionCount: number | null;
  /** The newest measurement, however old. Null until it is measured, and again after a rewrite or a break in history. */
  latest: TableMeasurement | null;
  /** When a later run last found no sign of change, and so did not measure it. */
  unchangedAt: string | null;
  /** Why the last attempt gave no prediction. */
  skipReason: string | null;
  /** Its size less its predicted size after a rewrite, with TOAST and without indexes. Bloat inside its margin counts as none. */
  bloatBytes: number | null;
  /** With its TOAST index. Each partition's index counts, and the partitioned index does not. */
  indexCount: number;
  indexBytes: number | null;
  /** By rebuilding its indexes. Bloat inside its margin counts as none. */
  reclaimableBytes: number | null;
  /** Valid indexes, other than BRIN, whose bloat is unknown, and so is left out of `reclaimableBytes`. */
  unpredictedCount: number;
  /** About the table itself or its partitions. Open, and neither snoozed nor dismissed. */
  findings: WatchedIndex["findings"];
}

export const TABLE_SORTS = ["name", "size", "bloat", "indexSize"] as const;
export type TableSort = (typeof TABLE_SORTS)[number];

export const tableQuery = pageQuery.extend({
  serverId: idParameter.optional(),
  database: text(200).optional(),
  /** Part of `schema.table`. Without it or another `state`, partitions appear only through their parent. */
  search: text(200).default(""),
  /** `unpredicted` is those whose bloat is unknown, and `unindexed` those with no index but that of their TOAST table. */
  state: z.enum(["present", "unpredicted", "unindexed"]).default("present"),
  /** Unknown values always come last. */
  sort: z.enum(TABLE_SORTS).default("bloat"),
  order: z.enum(["asc", "desc"]).default("desc"),
});
export type TableQuery = z.output<typeof tableQuery>;

/** For a partitioned table, these are added up over its partitions. */
export interface CatalogFigures {
  /** By the catalog, as of the last VACUUM or ANALYZE, and without TOAST. Known only for a table that has an index. */
  heapBytes: number | null;
  rowCount: number | null;
}

export interface TablePartition extends MeasuredTable, CatalogFigures {}

export const MOST_DROPPED_INDEXES = 20;

export interface TableDetails extends MeasuredTable, CatalogFigures {
  /** False once the server's patterns leave its database out. */
  isWatched: boolean;
  /** When its database was last listed. */
  listedAt: string | null;
  droppedAt: string | null;
  /** Why the last diagnosis could not check the table itself for bloat. */
  bloatNotChecked: Pick<Gap, "reason" | "isBlindSpot"> | null;
  /** The whole size of its database. */
  databaseBytes: number | null;
  /** Partitions that `heapBytes` and `rowCount` leave out, since they were never vacuumed or analysed. */
  unsizedPartitionCount: number;
  /** Its TOAST index too. */
  indexes: TableIndex[];
  /** The newest `MOST_DROPPED_INDEXES`. */
  droppedIndexes: TableIndex[];
}

/** What all nodes counted in a stretch of time. A count that straddles two is shared out, so it need not be whole. */
export interface TableActivityPoint {
  since: string;
  until: string;
  /** Each worker of a parallel scan counts, and so does the build of an index. */
  sequentialScanCount: number;
  indexScanCount: number;
  /** These are of rows. */
  insertCount: number;
  updateCount: number;
  deleteCount: number;
  hotUpdateCount: number;
  /** Null before PostgreSQL 16. */
  newPageUpdateCount: number | null;
}

export interface TableActivityHistory {
  /** Oldest first, and without gaps. There are none until the counters have been read twice. */
  points: TableActivityPoint[];
  /** Since the primary's counters began. Null if they are not known. */
  updates: TableUpdates | null;
}
