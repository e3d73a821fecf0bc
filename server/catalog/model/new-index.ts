import type { IndexStructure, TableKind } from "./structure.ts";

// An index that does not exist yet. `findings/actions/new-index.ts` writes its statements.

/** All of it is written as in CREATE INDEX, with names quoted. */
export interface IndexDefinition {
  accessMethod: string;
  /** Such as `customer_id`, `"placedAt" DESC`, `tags jsonb_path_ops` or `lower(email)`. */
  keys: string[];
  included?: string[];
  /** Without the word WHERE. */
  predicate?: string | null;
}

export interface IndexedTable {
  /** With its schema, as written in SQL. */
  quotedName: string;
  kind?: TableKind;
  /** Present for a partitioned table: those one level down, without foreign tables. */
  partitions?: IndexedTable[];
  /** A foreign table is among its partitions, at any depth. */
  hasForeignPartition?: boolean;
  /** A partition's own valid index of the same definition, with its schema. It is attached, and no twin is built. */
  quotedEqualIndex?: string | null;
}

/** An index of the same table that the new one makes needless. It must enforce no constraint. */
export interface ReplacedIndex {
  oid: number;
  /** With its schema, as written in SQL. */
  quotedName: string;
  /** As pg_get_indexdef gives it. */
  definition: string;
  /** With it, the undo also restores the tablespace, the comment and the statistics targets. */
  structure?: IndexStructure;
}

export interface NewIndex extends IndexDefinition {
  table: IndexedTable;
  replaces?: ReplacedIndex[];
}

/** The index of one table or partition. */
export interface IndexPart {
  quotedTable: string;
  /** With its schema. */
  quotedName: string;
  /** It has no pages. Its statements take brief locks, where a leaf's builds concurrently. */
  isPartitioned: boolean;
  /** Empty if it exists already. A partitioned one's attach its partitions' indexes too. */
  statements: string[];
}
