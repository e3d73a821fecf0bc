import type { ExistingIndex, Key, TableFacts, Test, Value } from "../facts/model.ts";

/**
 * - `equal`, `list` (IN and ANY) and `range` (one bound each, so BETWEEN makes two) are what a B-tree serves.
 * - `test` is IS NULL, IS NOT NULL or a boolean by itself.
 * - `search` is an operator of arrays, `jsonb` or text search, and `pattern` is LIKE or a regular expression.
 */
export type ConditionKind = "equal" | "list" | "range" | "test" | "search" | "pattern";

/** The other side of a condition, where that is a row and not a parameter. */
export interface Partner {
  /** `outer` is the query around a correlated subquery, whose value is fixed while the subquery runs. */
  kind: "join" | "outer";
  /** As in the plan. Null `access` for what is no table, such as a CTE, a function or an aggregate's result. */
  aliases: string[];
  access: Access | null;
  value: Value | null;
}

export interface Condition {
  value: Value;
  kind: ConditionKind;
  /** With the value on its left. For a `test`, its `is`. */
  operator: string;
  /** For a `list` that shows its length. */
  listLength: number | null;
  /** For a `range` that compares rows, as keyset paging does: the values after the first. */
  tieBreakers: Value[];
  /** Null for a parameter or a constant. */
  partner: Partner | null;
}

/** An order in which an index could return the rows. */
export interface Order {
  /** `limit` is ORDER BY under a LIMIT, `extreme` is min or max, and `group` is GROUP BY or DISTINCT. */
  purpose: "limit" | "extreme" | "group" | "sort";
  keys: Key[];
  /** False if further keys follow that the table does not have. */
  isComplete: boolean;
}

/** One use of a table in a statement. The scans of a table's partitions are one access. */
export interface Access {
  table: TableFacts;
  /** The `Alias` of each of its scan nodes, which is unique in a plan. */
  aliases: string[];
  /** All must hold. They are the same whether the plan has them as filters, index conditions or join conditions. */
  conditions: Condition[];
  /** Each is an OR, all of whose branches have conditions that an index can serve. */
  alternatives: Condition[][][];
  /** How many more conditions its scan has, which no index can serve. */
  otherFilterCount: number;
  orders: Order[];
  /** The names of all columns that it reads. Null if it needs the row itself, as a write or a lock does. */
  neededColumns: string[] | null;
  /** The share of the table that is left once partitions are pruned with real parameters, and of how many. */
  unprunedShare: number;
  unprunedPartitions: number;
  /** Those that the plan scans. */
  usedIndexes: ExistingIndex[];
  /**
   * Those that the generic plan cannot match, but that may well serve the real statement: an expression or a
   * predicate with a constant, or a B-tree for LIKE. The plan's cost then says little, and no candidate is made.
   */
  unmatchedIndexes: ExistingIndex[];
  /** Sentences on what in the statement keeps an index from being used, such as a cast. */
  hindrances: string[];
}

export function testOf({ kind, value, operator }: Condition): Test | null {
  return kind === "test" ? { value, is: operator as Test["is"] } : null;
}
