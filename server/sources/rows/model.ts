import type { Figures } from "../../catalog/model/figures.ts";
import type { TableSpace } from "../../catalog/model/table-space.ts";
import type { UsageCounters } from "../../catalog/model/usage.ts";
import type { Cost, Unread } from "../../clusters/model.ts";

// What a row sample needs to know of a table, and what it finds.

/** The part of `Capabilities` that a sample goes by. */
export interface ServerFacts {
  versionNumber: number;
  encoding: string;
  blockBytes: number;
  unread: Unread[];
}

/** A value in a tuple of a table or an index. */
export interface Field {
  /** A column's quoted name, or an expression. */
  sql: string;
  /** As `attlen`: -1 is a varlena, and -2 a `name` that an index stores as a C string. */
  lengthBytes: number;
  alignmentBytes: number;
  isNullable: boolean;
  /** As `attstorage`: plain, main, extended or external. */
  storage: "p" | "m" | "x" | "e";
}

export interface Column extends Field {
  /** False for a dropped or a virtual column, which a rewrite stores as null. */
  isStored: boolean;
  isDropped: boolean;
  /** It was added with a default, which older rows do not hold. */
  hasMissingValue: boolean;
}

export interface IndexField extends Field {
  isExpression: boolean;
  quotedCollation: string | null;
  /** Whether its text form, or the value itself, has the bytes that are stored. */
  form: "text" | "bytea" | "other";
  usesPglz: boolean;
}

/** A valid B-tree. */
export interface Btree {
  oid: number;
  name: string;
  sizeBytes: number;
  fillFactorPercent: number;
  /** The keys, then the INCLUDE columns. */
  fields: IndexField[];
  keyCount: number;
  isUnique: boolean;
  predicate: string | null;
  /** Whether a build merges equal keys into posting lists. */
  deduplicates: boolean;
  /** The numbers of the columns that its expressions and its predicate read. 0 is the whole row. */
  computedFrom: number[];
  /** False if its expressions or its predicate would run another role's code. */
  isTrusted: boolean;
  /** To estimate its predicate, the planner might read the end of some other index. */
  hasRangePredicate: boolean;
  /** False also where the counters cannot be read. */
  wasScanned: boolean;
  /** Within a day. The same as `wasScanned` before PostgreSQL 16, which does not record when. */
  wasScannedLately: boolean;
}

/** A table, a materialized view or a TOAST table. */
export interface Heap {
  oid: number;
  quotedName: string;
  pages: number;
  /** As of the last VACUUM or ANALYZE. */
  rowsPerPage: number | null;
  fillFactorPercent: number;
  toastTargetBytes: number | null;
  columns: Column[];
  indexes: Btree[];
  /** Why it cannot be sampled, in a sentence. */
  refusal: string | null;
  /** An index or a statistics object on it uses a user's function, operator or type. */
  hasUserCode: boolean;
  /** A digest of all that makes it safe to read. Each statement checks it under the table's lock. */
  fingerprint: string;
}

export interface SampleTable extends Heap {
  toast: Heap | null;
  /** This role may turn `track_counts` off, so that its index scans leave no trace. */
  mayHideScans: boolean;
}

export interface RowSample {
  space: TableSpace;
  /**
   * Each valid B-tree of the table and of its TOAST table. Where the sample cannot tell, `rebuiltBytes` is null
   * and `caveat` says why. `leafDensityPercent` is the one that the live rows imply.
   */
  indexes: Map<number, Figures>;
  /** Why nothing could be sampled. Each `source` is then null. */
  refusal: string | null;
  cost: Cost;
  /** What the sample added to each index's counters. */
  ownUsage: Map<number, UsageCounters>;
}
