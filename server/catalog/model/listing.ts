import type { Check, Source, Unread } from "../../clusters/model.ts";
import type { ChecksumReading } from "./checksums.ts";
import type { CollationSurvey } from "./collations.ts";
import type { NodeProgress } from "./continuity.ts";
import type { Conditions } from "./horizon.ts";
import type { SpaceTotals } from "./space-totals.ts";
import type { IndexStructure, TableKind } from "./structure.ts";
import type { Counters, TableCounters } from "./usage.ts";

/** A foreign key, as the referencing table has it. */
export interface TableForeignKey {
  oid: number;
  /** For a partition's copy, the key one level up. */
  parentOid: number | null;
  quotedName: string;
  quotedColumns: string[];
  referencedOid: number;
  quotedReferencedTable: string;
  /** Its check casts a column to another type, and so cannot use an index on the column itself. */
  needsCast: boolean;
}

/** A table, a partitioned table or a materialized view, as the watched server's catalog has it now. */
export interface CatalogTable {
  /** Unlike an index's, it survives every rewrite. */
  oid: number;
  schema: string;
  name: string;
  /** The name as written in SQL. */
  quotedName: string;
  /** Whether an extension owns or manages it. */
  kind: TableKind;
  /** It has no pages: its figures are the sums of its partitions'. */
  isPartitioned: boolean;
  /** For a partition, the table at the top of its tree. */
  parentOid: number | null;
  /** Other tables inherit from it, or once did. False for a partitioned table. */
  hasChildren: boolean;
  isMaterializedView: boolean;
  isCatalog: boolean;
  isUnlogged: boolean;
  /** Only `heap` is measured. Null for a partitioned table. */
  accessMethod: string | null;
  /** Changes when the table is rewritten. Always 0 for a partitioned table. */
  fileNode: number;
  toastOid: number | null;
  fillFactorPercent: number;
  /** A rewrite empties them, but they stay in the catalog. */
  droppedColumnCount: number;
  /** The table's own setting. */
  hasAutovacuum: boolean;
  /** Whether VACUUM cuts off its empty end unless told not to. */
  vacuumTruncates: boolean;
  /** A primary key, or a unique index on all rows of NOT NULL columns. pg_repack needs one. */
  hasRepackKey: boolean;
  /** An index that identifies its rows in logical decoding. pg_squeeze needs one. */
  hasIdentityIndex: boolean;
  /** Both are as of the last VACUUM or ANALYZE. The pages count its TOAST table. */
  catalogPages: number;
  catalogRows: number | null;
  /** Null if the server does not count. */
  counters: TableCounters | null;
  /** Absent if it has none. */
  foreignKeys?: TableForeignKey[];
  /** Whether this role may select from it. */
  mayRead: boolean;
}

/** Extensions that rewrite a table while it is in use. */
export type RewriteExtension = "pg_repack" | "pg_squeeze";

/** What a diagnosis needs to know of an index from the catalog. */
export interface JudgedTraits {
  oid: number;
  schema: string;
  name: string;
  structure: IndexStructure;
  accessMethod: string;
  isUnique: boolean;
  isPrimary: boolean;
  isValid: boolean;
  /** It has no pages: its figures are those of its partitions, rolled up. */
  isPartitioned: boolean;
  /** For a partition's index, the partitioned index at the top of its tree. */
  parentOid: number | null;
  fillFactorPercent: number | null;
}

/** An index as the watched server's catalog has it now. */
export interface CatalogIndex extends JudgedTraits {
  /** Changes when the index is rebuilt. */
  fileNode: number;
  /** A TOAST index goes under the table that owns it. */
  owningTableOid: number;
  tableSchema: string;
  table: string;
  /** The name as written in SQL. */
  quotedName: string;
  /** Equal for an index and its rebuilt copy. */
  shape: string;
  isUnlogged: boolean;
  /** Both are as of the last VACUUM or ANALYZE. */
  catalogPages: number;
  tableRows: number | null;
  /** Null if the server does not count. */
  counters: Counters | null;
}

export interface Listing {
  database: CatalogDatabase;
  /** The best source on offer, and what stands in the way of a better one. */
  source: Source;
  checks: Check[];
  /** What the server would not tell of this database. */
  unread: Unread[];
  /** When the database's counters were last reset, if ever. */
  countersResetAt: string | null;
  /** All of its files, by pg_database_size. Null if the server would not say. */
  databaseBytes: number | null;
  /** Those that are created in this database. */
  rewriteExtensions: RewriteExtension[];
  /** Those without an index too. */
  tables: CatalogTable[];
  indexes: CatalogIndex[];
  /** By OID. Other indexes' definitions are read as they are measured. */
  partitionedDefinitions: Map<number, string | null>;
  progress: NodeProgress;
  /** Null if the server would not say. */
  collations: CollationSurvey | null;
  /** Null without data checksums too. */
  checksums: ChecksumReading | null;
  /** Null on a standby. */
  conditions: Conditions | null;
  blockBytes: number;
  /** How far WAL had been flushed, or on a standby replayed, once the list was read. In bytes. Null if unknown. */
  walPosition: number | null;
}

/** PostgreSQL numbers the suffix if it must, and shortens the rest of the name to fit. */
export function isRebuildLeftover(name: string): boolean {
  return /_cc(new|old)\d*$/.test(name);
}

/** A database as the watched server's catalog has it now. */
export interface CatalogDatabase {
  oid: number;
  name: string;
  /** The one that the connection names. Behind a pooler, that name may be an alias. */
  isEntry: boolean;
  /** Why the catalog already shows that this role cannot connect. */
  refusal: string | null;
  /**
   * A template, one that takes no connections, or a managed service's own. Patterns do not reach it: it counts
   * only if it was watched before, or is included by its exact name.
   */
  isSetAside?: boolean;
}

export interface WatchedDatabase extends SpaceTotals {
  name: string;
  /** False if the server's patterns leave it out, or another server watches it. Its history is kept. */
  isWatched: boolean;
  /** The server that watches it instead, where one node was added twice. */
  watchedThrough: { serverId: number; name: string } | null;
  /** The best source that it allowed when it was last listed. */
  source: Source | null;
  /** Why it could not be listed on the last try, with the fix. */
  problem: string | null;
  /** What stands between it and a better source. The commands are to be run in this database. */
  checks: Check[];
  listedAt: string | null;
  indexCount: number | null;
  sizeBytes: number | null;
  reclaimableBytes: number | null;
}

export function hasIndexes({ isWatched, indexCount }: WatchedDatabase): boolean {
  return isWatched && Boolean(indexCount);
}

export function isRefused({ isWatched, problem }: WatchedDatabase): boolean {
  return isWatched && problem !== null;
}

export interface IndexEvent {
  /** After a `break`, as when a server is restored, the figures are of another copy of the index. */
  kind: "rebuilt" | "renamed" | "dropped" | "vacuumed" | "reset" | "break";
  /** When a snapshot noticed it. For `vacuumed`, the end of the last VACUUM before a snapshot. */
  at: string;
  /** For `renamed`, the earlier name. For `reset`, the server whose counters started again. For `break`, why. */
  detail: string | null;
}
