import type { SelectStmt } from "libpg-query";

/** A node of EXPLAIN (VERBOSE, FORMAT JSON). Its expressions may hold the constants of a view or an index: store none. */
export interface PlanNode {
  "Node Type": string;
  "Startup Cost": number;
  "Total Cost": number;
  "Plan Rows": number;
  "Plan Width": number;
  Plans?: PlanNode[];
  "Parent Relationship"?: string;
  "Subplan Name"?: string;
  "CTE Name"?: string;
  "Join Type"?: string;
  Strategy?: string;
  Schema?: string;
  "Relation Name"?: string;
  Alias?: string;
  "Index Name"?: string;
  "Scan Direction"?: string;
  Output?: string[];
  Filter?: string;
  "Index Cond"?: string;
  "Recheck Cond"?: string;
  "Order By"?: string;
  "Hash Cond"?: string;
  "Merge Cond"?: string;
  "Join Filter"?: string;
  "One-Time Filter"?: string;
  "Sort Key"?: string[];
  "Presorted Key"?: string[];
  "Group Key"?: string[];
}

export interface QualifiedName {
  schema: string;
  name: string;
}

export interface NamedRelation extends QualifiedName {
  oid: number;
}

/** An upsert or a MERGE makes one for each thing that it can do. */
export interface Write {
  /** As the statement names it, so it may be a partitioned table or a view. */
  table: NamedRelation;
  kind: "insert" | "update" | "delete";
  /** Those that an update sets. Empty for the other kinds. */
  columns: string[];
}

export interface UsedIndex extends QualifiedName {
  /** In the same schema. For a partitioned table, it is the partition. */
  table: string;
}

export interface StatementToPlan {
  /** Null if it could not be made safe. */
  text: string | null;
  /** Those that ran it, the busiest first. Their settings give its `search_path`. */
  roles: string[];
}

export interface PlannedStatement {
  isPlanned: true;
  /**
   * What was planned: one SELECT that reads what the statement reads. The rows that an UPDATE or a DELETE looks for
   * are selected by `ctid`, and a plain INSERT is an empty SELECT. Parameters keep their numbers.
   */
  text: string;
  /** Of `text`. */
  tree: SelectStmt;
  searchPath: string[];
  /** As declared to the server, from $1 on. It infers those that are `unknown`. */
  parameterTypes: string[];
  /** The generic plan, with no parallel workers, no merge joins and no partitions pruned. */
  plan: PlanNode;
  /** The tables and views that the statement names. */
  relations: NamedRelation[];
  writes: Write[];
  /** Those that the plan scans, and those that an ON CONFLICT checks. */
  indexes: UsedIndex[];
}

/** None quotes the statement or the server, since viewers see them. */
export const UNPLANNED_REASONS = {
  unparsable: "Its text is incomplete, or PostgreSQL's parser does not accept it without its constants.",
  "too-large": "Its text is too long or too deeply nested.",
  missing:
    "It needs a table, column, type or setting that Leafwatch's session does not have, such as a temporary table.",
  ambiguous:
    "Several schemas have a table that it names, and pg_stat_statements does not keep the search_path. Set search_path on the role that runs it, or qualify the names.",
  types: "The types of its parameters could not be worked out, or a function that it calls was not found.",
  denied:
    "Leafwatch's role may not read a table or call a function that it uses. Grant it pg_read_all_data for the tables, and EXECUTE on the functions.",
  "row-security":
    "Row security applies to a table that it reads, so its plan depends on the role. Leafwatch plans it only as a role with BYPASSRLS.",
  "untrusted-code":
    "Planning it could run another role's function with the rights of Leafwatch's role, so it was not tried.",
  "foreign-table": "It reads a foreign table, and planning it could contact another server.",
  "too-many-partitions":
    "Planning it would lock every partition of a table and their indexes, which would fill over half of the server's lock table. Raise max_locks_per_transaction to plan it.",
  locked: "A table that it uses was locked. The next run tries again.",
  timeout: "Planning it took too long.",
  budget: "The run's time limit came before its turn. Raise the limit to plan more.",
  crowding:
    "With this server's settings, each plan takes an entry in pg_stat_statements, so only the costliest statements were planned. From PostgreSQL 15, grant Leafwatch's role SET on pg_stat_statements.track to plan them all.",
  "no-plpgsql": "Leafwatch's role may not use PL/pgSQL in this database. Grant it USAGE on that language.",
  failed: "The server could not plan it.",
} as const;

export type UnplannedKind = keyof typeof UNPLANNED_REASONS;

export interface NotPlanned {
  isPlanned: false;
  reasonKind: UnplannedKind;
  reason: string;
  /** Known as soon as its tables are, and otherwise empty. */
  writes: Write[];
}

export type PlanOutcome = PlannedStatement | NotPlanned;

/** The node and all below it, parents first. */
export function nodesOf(plan: PlanNode): PlanNode[] {
  const nodes = [plan];
  for (const node of nodes) nodes.push(...(node.Plans ?? []));
  return nodes;
}

export function indexesOf(plan: PlanNode): UsedIndex[] {
  const found = new Map<string, UsedIndex>();
  // A bitmap index scan does not name its table. The heap scan above it does.
  const visit = (node: PlanNode, above: PlanNode): void => {
    const scan = node["Relation Name"] === undefined ? above : node;
    const { Schema: schema = "", "Relation Name": table = "" } = scan;
    const name = node["Index Name"];
    if (name !== undefined) found.set(`${schema}\0${name}`, { schema, name, table });
    for (const child of node.Plans ?? []) visit(child, scan);
  };
  visit(plan, plan);
  return [...found.values()];
}
