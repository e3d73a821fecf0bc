/** One key column, as far as it decides what the index can serve. */
export interface IndexKey {
  /** The table column's name, or a digest of the expression. Both are equal across partitions. */
  value: string;
  isExpression: boolean;
  /** Its operator class, that class's options, and its collation. */
  comparison: string;
  isDescending: boolean;
  hasNullsFirst: boolean;
}

/** How SQL can compare a key as its operator class does. */
export interface KeyOrdering {
  /** From 1. */
  position: number;
  /** What the class takes, as written in SQL. Null if that is a pseudo-type, such as `record`. */
  type: string | null;
  /** Its "less than", with the schema. */
  operator: string;
}

/** A foreign key whose check of the referencing table can use the index. */
export interface ServedForeignKey {
  oid: number;
  quotedName: string;
  quotedReferencedTable: string;
  /** A B-tree or hash index on all rows, which starts with all the key's columns. It can stand in for any other. */
  isFullyServed: boolean;
}

/** Every OID below this was given out by initdb. */
export const FIRST_USER_OID = 16_384;

/**
 * - `catalog`: one of PostgreSQL's system catalogs.
 * - `extension`: an extension owns the table, its parent or its schema.
 * - `timescaledb-catalog`: the same, and open sessions remember its indexes' OIDs.
 * - `distributed`: a Citus table with shards that cannot be seen from here. `distributed-locally` has none such.
 * - `unknown`: it may be TimescaleDB's or Citus's, whose catalog could not be read.
 */
export type TableKind =
  | "ordinary"
  | "catalog"
  | "extension"
  | "timescaledb-catalog"
  | "hypertable"
  | "chunk"
  | "distributed"
  | "distributed-locally"
  | "shard"
  | "unknown";

/** A partitioned index between the top of a tree and its leaves. It is not listed as an index. */
export interface InnerIndex {
  oid: number;
  isValid: boolean;
  structure: IndexStructure;
}

/** A partition that has no index attached to an invalid partitioned index. */
export interface UnindexedPartition {
  tableOid: number;
  parentTableOid: number;
  quotedTable: string;
  /** A free name for its index, with the schema. */
  quotedName: string;
  isPartitioned: boolean;
  hasForeignPartition: boolean;
}

/** What the catalog says of an index's make-up and duties. Quoted names are as written in SQL. */
export interface IndexStructure {
  tableOid: number;
  quotedName: string;
  /** For a TOAST index, the table that owns it. */
  quotedTable: string;
  /** The `default_tablespace` that puts it where it is. Null if none need be set. */
  quotedTablespace: string | null;
  keys: IndexKey[];
  /** The names of its INCLUDE columns. */
  included: string[];
  /** A digest of its WHERE clause. */
  predicate: string | null;
  /** The columns that its expressions and its predicate read. Absent if there are none. */
  computedFrom?: string[];
  /** Present if its predicate only says that columns are not null. */
  skipsOnlyNulls?: true;
  /** Its first key is an integer or a time, as a queue's is. */
  startsWithSerialKey: boolean;
  nullsAreEqual: boolean;
  /** For each key of a unique index that may not compare as its type does. Absent if there is none. */
  keyOrderings?: KeyOrdering[];
  isDeferrable: boolean;
  isInitiallyDeferred: boolean;
  /** Whether writes keep it up to date. An invalid index can be. */
  isReady: boolean;
  isReplicaIdentity: boolean;
  isClustered: boolean;
  isExclusion: boolean;
  /** The primary key, unique or exclusion constraint that owns it. */
  quotedConstraint: string | null;
  /** A foreign key, a view, a function or a TimescaleDB policy depends on it or on its constraint. */
  hasDependents: boolean;
  /** Storage options, as `name=value`. */
  options: string[];
  /** Both are string literals, as written in SQL. */
  comment: string | null;
  constraintComment: string | null;
  /** Pairs of a key's position, from 1, and its target. */
  statisticsTargets: [number, number][];
  /** Those that it was made to depend on, with commas between. */
  quotedExtensions: string | null;
  /** A key is an expression on the whole row. */
  usesWholeRow: boolean;
  foreignKeys: ServedForeignKey[];
  tableKind: TableKind;
  /** The partitioned index one level up. */
  attachedToOid: number | null;
  hasForeignPartition: boolean;
  /** Only the top of a partition tree has these two. */
  innerIndexes: InnerIndex[];
  unindexedPartitions: UnindexedPartition[];
}

/** A structure that 0.1.0 stored lacks much, until its database is listed again. */
export function isComplete(structure: IndexStructure): boolean {
  return structure.tableKind !== undefined;
}

/** Equal for two indexes that hold the same entries in the same order, also on different partitions. */
export function entriesSignature({ keys, included, predicate, nullsAreEqual }: IndexStructure): string {
  return JSON.stringify([keys, included, predicate, nullsAreEqual]);
}
