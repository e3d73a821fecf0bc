import type { CatalogIndex } from "../../catalog/model/listing.ts";

// What the advisor knows of the tables that a workload uses. Nothing here holds a row's value.

export interface ValueStatistics {
  nullShare: number;
  /** Of values that are not null. */
  averageBytes: number;
  /** Counts, without null: in the whole table, and in its largest partition or else the table again. */
  distinct: number;
  partitionDistinct: number;
  /** The share of rows that each of the most common values has, largest first. */
  commonShares: number[];
  /** Between its order and that of the rows in a table or a partition, from -1 to 1. */
  correlation: number | null;
  /** The number of elements in an array, or null. */
  meanElements: number | null;
  /** For a boolean. */
  trueShare: number | null;
}

export interface ValueType {
  /** As in pg_type, such as `int4`. A domain has its base type's. */
  name: string;
  /** Null for a type of variable width. */
  fixedBytes: number | null;
  alignmentBytes: number;
  /** It has a default B-tree operator class. */
  isSortable: boolean;
  /** Whether a B-tree can merge equal values. */
  deduplicates: boolean;
  isText: boolean;
  /** An array that GIN can index. */
  isArray: boolean;
  /** Of a column's array. */
  element?: Pick<ValueType, "name" | "fixedBytes"> | null;
}

/** A column or an expression. A table has one object for each, so they can be compared with `===`. */
export interface Value {
  /** As a key of CREATE INDEX: a quoted name, or an expression. A constant that is not known is a `?`. */
  sql: string;
  /** The same with every constant as a `?`. */
  shape: string;
  /** Null for an expression. */
  column: string | null;
  /** The names of the columns that it reads. */
  columns: string[];
  type: ValueType;
  isNullable: boolean;
  /** The most that its type allows. Null if there is no limit. */
  mostBytes: number | null;
  /** The same for each element of an array. */
  mostElementBytes?: number | null;
  /** Null if there are none. An expression without its own borrows its column's, if they say anything about it. */
  statistics: ValueStatistics | null;
  /** A sentence on a hidden constant that was filled in. */
  assumption: string | null;
  /** A sentence on what the user must supply or check before an index can hold it. */
  toComplete: string | null;
}

export interface Key {
  value: Value;
  /** As written in SQL, with any COLLATE clause before it. Null for the defaults. */
  operatorClass: string | null;
  isDescending: boolean;
  hasNullsFirst: boolean;
}

/** A test that has no constant for pg_stat_statements to hide, so a partial index can be made for it. */
export interface Test {
  value: Value;
  is: "null" | "not null" | "true" | "false";
}

/** What an existing index and a candidate have in common. */
export interface IndexShape {
  table: TableFacts;
  accessMethod: string;
  keys: Key[];
  included: Value[];
  /** `tests` is null if the predicate has other conditions too. */
  predicate: { sql: string; columns: string[]; tests: Test[] | null } | null;
  isUnique: boolean;
  /** Over all partitions. */
  sizeBytes: number;
}

export interface ExistingIndex extends IndexShape {
  /** For an index that each partition has without a parent, one partition's. */
  catalog: CatalogIndex;
  /** Its own name and those of its partitions' indexes, as a plan gives them. */
  names: string[];
  /** False if only some partitions have it. */
  isOnAllPartitions: boolean;
  /** It backs no constraint and no replica identity, and nothing depends on it. */
  isReplaceable: boolean;
}

/** A table that has pages: a leaf partition, or the table itself. */
export interface Heap {
  oid: number;
  schema: string;
  name: string;
  pages: number;
  rows: number;
}

/** Since the counters were last reset, over all partitions. */
export interface TableWrites {
  rowsInserted: number;
  rowsUpdated: number;
  rowsHotUpdated: number;
  rowsDeleted: number;
}

/** A table, a materialized view, or a whole tree of partitions. */
export interface TableFacts {
  oid: number;
  schema: string;
  name: string;
  quotedName: string;
  pages: number;
  /** As the planner has it: the last count, scaled to today's pages. 0 if it was never counted. */
  rows: number;
  allVisibleShare: number;
  hasToastedValues: boolean;
  blockBytes: number;
  /** Largest first. */
  heaps: Heap[];
  /** Null unless it is partitioned. The keys of all levels, where they are columns. */
  partitionKeys: { value: Value; strategy: "range" | "list" | "hash" }[] | null;
  /** By name. */
  columns: Map<string, Value>;
  /** What an update changes without naming it: by a trigger, or a generated column. A null source is any column. */
  sideEffects: { source: string | null; column: string }[];
  /** By their SQL. It grows as statements are read. */
  expressions: Map<string, Value>;
  /** The valid ones. */
  indexes: ExistingIndex[];
  /** Null if the server does not count. */
  writes: TableWrites | null;
  /** Why it gets no candidates. `fix` is a statement that changes that. Nobody would index a table that `isExpected`. */
  refusal: { reason: string; fix?: string; isExpected?: true } | null;
}

export interface PlannerSettings {
  seqPageCost: number;
  randomPageCost: number;
  cpuTupleCost: number;
  cpuIndexTupleCost: number;
  cpuOperatorCost: number;
  effectiveCacheBytes: number;
}

export interface DatabaseFacts {
  settings: PlannerSettings;
  /** Whether pg_stat_statements counts the statements inside functions and triggers. */
  tracksNested: boolean;
  tables: TableFacts[];
  /** By `relationKey`. A partition leads to the top of its tree. */
  byRelation: Map<string, TableFacts>;
  /** With its schema. Null unless pg_trgm is installed. */
  trigramClass: string | null;
  /** The one that indexes and generated columns use, or else the default, as an SQL string. Undefined if they use several. */
  textSearch: { configuration: string | undefined; isDefault: boolean };
  /** The result types of users' and extensions' immutable functions, by their names. */
  immutableFunctions: Map<string, ValueType>;
  volatileFunctions: Set<string>;
}

export function relationKey(schema: string, name: string): string {
  return `${schema}\0${name}`;
}

export function keyOn(value: Value, operatorClass: string | null = null): Key {
  return { value, operatorClass, isDescending: false, hasNullsFirst: false };
}

/** The same text for the same tests, in whatever order. */
export function predicateOf(tests: Test[]): IndexShape["predicate"] {
  const written = tests.map(
    ({ value: { sql }, is }) =>
      ({ null: `${sql} IS NULL`, "not null": `${sql} IS NOT NULL`, true: sql, false: `NOT ${sql}` })[is],
  );
  const columns = [...new Set(tests.flatMap(({ value }) => value.columns))];
  return tests.length > 0 ? { sql: [...new Set(written)].sort().join(" AND "), columns, tests } : null;
}

/** The share of rows that pass. Null if there are no statistics. */
export function shareOfTest({ value: { statistics }, is }: Test): number | null {
  if (!statistics) return null;
  const { nullShare, trueShare } = statistics;
  if (is === "null" || is === "not null") return is === "null" ? nullShare : 1 - nullShare;
  if (trueShare === null) return null;
  return is === "true" ? trueShare : Math.max(0, 1 - nullShare - trueShare);
}
