import type { Unread } from "../../clusters/model/report.ts";
import type { Check } from "../../clusters/model/settings.ts";
import type { CatalogDatabase } from "../../model/database.ts";
import type { NodeProgress } from "./continuity.ts";
import type { Figures, Source } from "./figures.ts";
import type { Conditions } from "./horizon.ts";
import type { Layout } from "./layout.ts";
import type { IndexStructure } from "./structure.ts";
import type { Counters } from "./usage.ts";

/** An index as the watched server's catalog has it now. */
export interface CatalogIndex {
  oid: number;
  /** Changes when the index is rebuilt. */
  fileNode: number;
  schema: string;
  name: string;
  /** A TOAST index goes under the table that owns it. */
  tableSchema: string;
  table: string;
  /** The name as written in SQL. */
  quotedName: string;
  structure: IndexStructure;
  accessMethod: string;
  /** Equal for an index and its rebuilt copy. */
  shape: string;
  isUnique: boolean;
  isPrimary: boolean;
  isValid: boolean;
  isUnlogged: boolean;
  /** It has no pages: its figures are those of its partitions, rolled up. */
  isPartitioned: boolean;
  /** For a partition's index, the partitioned index at the top of its tree. */
  parentOid: number | null;
  fillFactorPercent: number | null;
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
  indexes: CatalogIndex[];
  /** By OID. Other indexes' definitions are read as they are measured. */
  partitionedDefinitions: Map<number, string | null>;
  progress: NodeProgress;
  /** Null on a standby. */
  conditions: Conditions | null;
  blockBytes: number;
  /** How far WAL had been flushed, or on a standby replayed, once the list was read. In bytes. Null if unknown. */
  walPosition: number | null;
}

export interface Skip {
  /**
   * `error` is a failure; `limit` is a known bound on what can be measured; `gone` is a dropped index;
   * `unchanged` keeps the last figures; `postponed` leaves the index to a run that has budget for it.
   */
  kind: "error" | "limit" | "gone" | "unchanged" | "postponed";
  reason: string;
}

/** What came of one attempt at one index. An index that was skipped may still have its size, or an estimate. */
export interface Outcome {
  figures: Figures | null;
  layout: Layout | null;
  definition: string | null;
  skip: Skip | null;
  /** The figures only stand in for a scan that the budget did not allow. */
  isStandIn: boolean;
  /** From an estimate, to compare later states with. */
  bytesPerRow: number | null;
}

export const NO_OUTCOME: Outcome = {
  figures: null,
  layout: null,
  definition: null,
  skip: null,
  isStandIn: false,
  bytesPerRow: null,
};

/** PostgreSQL numbers the suffix if it must, and shortens the rest of the name to fit. */
export function isRebuildLeftover(name: string): boolean {
  return /_cc(new|old)\d*$/.test(name);
}

/** What a diagnosis needs of the catalog. */
export type JudgedTraits = Pick<
  CatalogIndex,
  | "oid"
  | "schema"
  | "name"
  | "accessMethod"
  | "isUnique"
  | "isPrimary"
  | "isValid"
  | "isPartitioned"
  | "parentOid"
  | "fillFactorPercent"
  | "structure"
>;

/** PostgreSQL's default. */
export const BTREE_FILL_FACTOR_PERCENT = 90;
