import { z } from "zod";
import type { Measurement } from "../catalog/model/figures.ts";
import type { Usage } from "../catalog/model/usage.ts";
import type { Source } from "../clusters/model.ts";
import {
  FINDING_KINDS,
  type FindingKind,
  findingFilters,
  type IndexChecks,
  type Severity,
} from "../findings/model.ts";
import { text } from "../platform/model/inputs.ts";
import { idParameter, pageQuery } from "../platform/model/paging.ts";

/** An index under Leafwatch's own id, which outlives rebuilds and renames. */
export interface WatchedIndex {
  id: number;
  /** The node of its cluster that is scanned. */
  serverId: number;
  serverName: string;
  database: string;
  /** False once the server's patterns leave its database out. */
  isWatched: boolean;
  /** The best source that its database allowed when it was last listed. */
  bestSource: Source | null;
  schema: string;
  name: string;
  /** A TOAST index has that of the table which it serves. */
  tableId: number;
  table: string;
  tableSchema: string;
  accessMethod: string;
  /** Null if the table was locked whenever Leafwatch asked. */
  definition: string | null;
  isUnique: boolean;
  isPrimary: boolean;
  isValid: boolean;
  /** For a partitioned index, whose figures are its partitions' rolled up: how many it has. */
  partitionCount: number | null;
  /** For a partition's index: the partitioned one. */
  parent: { id: number; name: string } | null;
  /** The density that a fresh build has. Null for kinds without a `fillfactor`. */
  fillFactorPercent: number | null;
  firstSeenAt: string;
  droppedAt: string | null;
  /** The newest measurement, however old. */
  latest: Measurement | null;
  /** When a later run last found no sign of change, and so did not measure it. */
  unchangedAt: string | null;
  /** The newest whole snapshot, if the budget kept that from scanning it. */
  postponed: { runId: number; at: string } | null;
  /** Why the last attempt gave no page figures. Null if it gave them. */
  skipReason: string | null;
  /** Its bloat: its size less its predicted size after a rebuild, by the newest measurement. */
  reclaimableBytes: number | null;
  /** Null if the server does not count (`track_counts` is off). */
  usage: Usage | null;
  /** Open, and neither snoozed nor dismissed. Worst first. A partitioned index has its partitions' too. */
  findings: { kind: FindingKind; severity: Severity }[];
  checks: IndexChecks;
  /** Up to 30 of the newest densities, oldest first. */
  recentDensityPercents: number[];
}

export const MOST_INDEXES_PER_TABLE = 10;

/** A table with the totals of those of its indexes that match a query. A partitioned one takes in its partitions. */
export interface WatchedTable
  extends Pick<WatchedIndex, "serverId" | "serverName" | "database" | "tableId" | "tableSchema" | "table"> {
  isPartitioned: boolean;
  /** A partitioned index counts as one. */
  indexCount: number;
  sizeBytes: number | null;
  /** Bloat that is smaller than its margin counts as none. */
  reclaimableBytes: number | null;
  /** These two are weighted by leaf pages. */
  leafDensityPercent: number | null;
  leafFragmentationPercent: number | null;
  /** The mean density includes one that a row sample implies. */
  isDensityImplied: boolean;
  scanMs: number | null;
  /** Summed over its indexes and the cluster's nodes. Null if any of its indexes has no count. */
  scanCount: number | null;
  /** The first `MOST_INDEXES_PER_TABLE`, in the query's order. */
  indexes: WatchedIndex[];
}

export const FINDING_FILTERS = ["any", ...FINDING_KINDS] as const;

export const INDEX_SORTS = [
  "name",
  "size",
  "density",
  "fragmentation",
  "scanTime",
  "reclaimable",
  "findings",
  "scans",
  "lastUsed",
] as const;
export type IndexSort = (typeof INDEX_SORTS)[number];

export const indexQuery = pageQuery.extend({
  serverId: idParameter.optional(),
  database: text(200).optional(),
  /** Lists that index's partitions. Without it or a search, present partitions appear only through their parent. */
  parentId: idParameter.optional(),
  /** Only the indexes that this run stored figures for. */
  runId: z.coerce.number().pipe(z.int().positive()).optional(),
  /** Part of a schema, table or index name. */
  search: text(200).default(""),
  /** Only indexes with such an open finding, of their own or of a partition. */
  finding: z.enum(FINDING_FILTERS).optional(),
  /** `hide` leaves out the B-trees without entries, unless they are invalid, skipped or have a finding that is not trivial. */
  empty: z.enum(["show", "hide"]).optional(),
  /**
   * Unknown values always come last. `findings` puts the indexes with open findings first, in the order of
   * `GET /findings?trivial=exclude`, and the rest by `reclaimable`. For `lastUsed`, an index without a scan is the
   * least recent.
   */
  sort: z.enum(INDEX_SORTS).default("reclaimable"),
  order: z.enum(["asc", "desc"]).default("desc"),
  /** `unpredicted` is the valid indexes, other than BRIN, whose bloat is unknown. Like `estimated`, it lists partitions, not parents. */
  state: z.enum(["present", "dropped", "skipped", "estimated", "unpredicted"]).default("present"),
});
export type IndexQuery = z.output<typeof indexQuery>;

export const indexCountQuery = indexQuery.pick({
  serverId: true,
  database: true,
  parentId: true,
  search: true,
  finding: true,
  state: true,
});
export type IndexCountQuery = z.output<typeof indexCountQuery>;

/**
 * The indexes that a list stands for, counted as a server's `indexCount` is: each partition's index counts, and the
 * partitioned index does not. A list's own `total` counts its rows.
 */
export interface IndexCounts {
  indexCount: number;
  /** Those that `empty=hide` leaves out. */
  emptyCount: number;
  toastCount: number;
  /** Those whose figures are only an estimate, and the valid indexes, other than BRIN, whose bloat is unknown. */
  estimatedCount: number;
  unpredictedCount: number;
}

export const droppableQuery = findingFilters.pick({ serverId: true, tableId: true });
export type DroppableQuery = z.output<typeof droppableQuery>;

/** The indexes that open findings advise dropping: duplicate, redundant, unused or invalid ones. Each counts once. */
export interface Droppable {
  /** A partitioned index counts as one, since one statement drops it. */
  count: number;
  sizeBytes: number;
  /** The part of `sizeBytes` that is bloat, and so is also in `reclaimableBytes` of the table, the server and the fleet. */
  bloatBytes: number;
}
