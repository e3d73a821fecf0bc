import type { Access, Condition, Order } from "../../accesses/model.ts";
import { isSubplan } from "../../accesses/plan-tree.ts";
import { nodesOf, type PlanNode } from "../../planning/model.ts";

// Takes a plan apart into what would stay the same with other indexes: its query levels, and what each one joins.

/** A table, or rows that are worked out first, such as a grouped subquery's. */
export interface Source {
  access: Access | null;
  /** What makes its rows, if it is no table. A function or a CTE has none. */
  queries: Query[];
  /** It is worked out again for each row that it is joined to. */
  isLateral: boolean;
  plannedRows: number;
  join: "inner" | "semi" | "anti" | "optional";
  /** Those whose other side is fixed while the query level runs. */
  conditions: Condition[];
  /** Each holds once its partner, given by position, is joined. */
  joins: { condition: Condition; partner: number }[];
  /** Correlated subqueries in its filter. */
  subqueries: Query[];
}

export interface Query {
  sources: Source[];
  /** The order that its rows are wanted in, if one table can give that. */
  order: { source: Source; order: Order } | null;
  isSorted: boolean;
  /** It stops early. The number of rows is a parameter. */
  isLimited: boolean;
  /** The planner's rows before and after GROUP BY, DISTINCT or an aggregate. */
  grouping: { rowsIn: number; rowsOut: number } | null;
  /** By what each is run for. */
  subqueries: Record<"once" | "joinedRow" | "resultRow", Query[]>;
}

const JOINS = new Set(["Nested Loop", "Hash Join", "Merge Join"]);
const GROUPINGS = new Set(["Aggregate", "Group", "Unique"]);
const SORTS = new Set(["Sort", "Incremental Sort"]);
/** They pass on the rows of their one input. */
const PASSAGES = new Set([
  ...["Hash", "Materialize", "Memoize", "Result", "LockRows", "Subquery Scan", "ProjectSet", "WindowAgg"],
  ...SORTS,
]);
/** What a type of join makes of its outer and its inner input. */
const JOINED_AS: Record<string, (Source["join"] | null)[]> = {
  Left: [null, "optional"],
  Full: [null, "optional"],
  Right: ["optional", null],
  Semi: [null, "semi"],
  "Right Semi": ["semi", null],
  Anti: [null, "anti"],
  "Right Anti": ["anti", null],
};

const inputsOf = (node: PlanNode): PlanNode[] => node.Plans?.filter((child) => !isSubplan(child)) ?? [];
const aliasesOf = (node: PlanNode): string[] => nodesOf(node).flatMap(({ Alias }) => Alias ?? []);

function conditionsOf(node: PlanNode): string {
  return [node.Filter, node["Index Cond"], node["Join Filter"], node["Hash Cond"]].join(" ");
}

/** A LIMIT that is a parameter is taken to keep a tenth of the rows, and an OFFSET alone nine tenths. */
function stopsEarly(limit: PlanNode): boolean {
  const [input] = inputsOf(limit);
  if (limit["Node Type"] !== "Limit" || !input) return false;
  return limit["Plan Rows"] <= 1 || limit["Plan Rows"] < 0.6 * input["Plan Rows"];
}

/** The planner may turn IN or EXISTS into a join to the distinct values. */
function isDistinctKeys(node: PlanNode): boolean {
  return GROUPINGS.has(node["Node Type"]) && !node.Filter && !node.Output?.some((one) => one.includes("("));
}

class QueryReader {
  readonly #accesses: Map<string, Access>;
  readonly #query: Query = {
    ...{ sources: [], order: null, isSorted: false, isLimited: false, grouping: null },
    subqueries: { once: [], joinedRow: [], resultRow: [] },
  };
  readonly #positions = new Map<string, number>();
  /** The aliases that a nested loop around this level supplies. */
  readonly #supplied: string[];

  constructor(accesses: Map<string, Access>, supplied: string[]) {
    this.#accesses = accesses;
    this.#supplied = supplied;
  }

  #level(node: PlanNode, supplied = this.#supplied): Query {
    return new QueryReader(this.#accesses, supplied).read(node);
  }

  /** The one access that the node scans, if it is a scan or the scans of a table's partitions. */
  #accessOf(node: PlanNode): Access | null {
    if (node["Relation Name"] !== undefined) return this.#accesses.get(node.Alias ?? "") ?? null;
    if (!/Append$/.test(node["Node Type"])) return null;
    const scanOf = (part: PlanNode): PlanNode => (SORTS.has(part["Node Type"]) && inputsOf(part)[0]) || part;
    const [first = null, ...others] = inputsOf(node).map((part) => this.#accessOf(scanOf(part)));
    return others.every((other) => other === first) ? first : null;
  }

  #noteSubplans(node: PlanNode, inFilter: Query[]): void {
    const { subqueries } = this.#query;
    for (const subplan of node.Plans?.filter(isSubplan) ?? []) {
      const name = `${subplan["Subplan Name"]})`;
      const conditions = conditionsOf(node);
      const isHashed = [conditions, ...(node.Output ?? [])].some((text) => text.includes(`hashed ${name}`));
      if (subplan["Parent Relationship"] === "InitPlan" || isHashed)
        subqueries.once.push(this.#level(subplan));
      else (conditions.includes(name) ? inFilter : subqueries.resultRow).push(this.#level(subplan));
    }
  }

  #addSource(node: PlanNode, join: Source["join"], outerAliases: string[]): void {
    const access = this.#accessOf(node);
    const inputs = inputsOf(node);
    const isUnion = !access && (inputs.length !== 1 || /Append$/.test(node["Node Type"]));
    const text = access ? "" : nodesOf(node).map(conditionsOf).join(" ").replaceAll('"', "");
    const used = outerAliases.filter((alias) => text.includes(` ${alias}.`) || text.includes(`(${alias}.`));
    const isKnown = GROUPINGS.has(node["Node Type"]) || node["Node Type"] === "Limit";
    const parts = access ? [] : isKnown ? [node] : inputs;
    const source: Source = {
      ...{ access, join, isLateral: used.length > 0, plannedRows: node["Plan Rows"] },
      queries: parts.map((part) => this.#level(part, [...this.#supplied, ...used])),
      ...{ conditions: [], joins: [], subqueries: [] },
    };
    if (access || isUnion || !isKnown) this.#noteSubplans(node, source.subqueries);
    // Each partition's scan has the same subqueries.
    if (access && inputs[0]) this.#noteSubplans(inputs[0], source.subqueries);
    for (const alias of access?.aliases ?? aliasesOf(node))
      this.#positions.set(alias, this.#query.sources.length);
    this.#query.sources.push(source);
  }

  #readJoins(node: PlanNode, join: Source["join"], outerAliases: string[]): void {
    const type = node["Node Type"];
    const inputs = inputsOf(node);
    const isPassage = inputs.length === 1 && PASSAGES.has(type);
    const isSemi = isDistinctKeys(node) && inputs.length === 1;
    if (!JOINS.has(type) && !isPassage && !isSemi) {
      this.#addSource(node, join, outerAliases);
      return;
    }
    this.#noteSubplans(node, this.#query.subqueries.joinedRow);
    for (const [at, input] of inputs.entries()) {
      const own = isSemi ? "semi" : JOINED_AS[node["Join Type"] ?? ""]?.[at];
      const outer = type === "Nested Loop" && at === 1 && inputs[0] ? aliasesOf(inputs[0]) : [];
      this.#readJoins(input, own ?? join, [...outerAliases, ...outer]);
    }
  }

  /** Goes down to the joins, or to a second level of grouping or LIMIT. */
  #readTop(node: PlanNode): void {
    const query = this.#query;
    const type = node["Node Type"];
    const [input, other] = inputsOf(node);
    const isLimit = stopsEarly(node);
    const isGrouping = GROUPINGS.has(type);
    const isSecond = isLimit ? query.isLimited || query.grouping : isGrouping && query.grouping;
    if (!input || other || isSecond || !(isGrouping || type === "Limit" || PASSAGES.has(type))) {
      this.#readJoins(node, "inner", []);
      return;
    }
    this.#noteSubplans(node, isGrouping ? query.subqueries.resultRow : query.subqueries.joinedRow);
    query.isLimited ||= isLimit;
    query.isSorted ||= SORTS.has(type);
    if (isGrouping) query.grouping = { rowsIn: input["Plan Rows"], rowsOut: node["Plan Rows"] };
    this.#readTop(input);
  }

  #placeConditions(source: Source, position: number): void {
    for (const condition of source.access?.conditions ?? []) {
      const aliases = condition.partner?.aliases ?? [];
      const partner = aliases.map((alias) => this.#positions.get(alias)).find((at) => at !== undefined);
      const isFixed =
        condition.partner?.kind !== "join" || aliases.some((one) => this.#supplied.includes(one));
      if (isFixed) source.conditions.push(condition);
      else if (partner !== undefined && partner !== position) source.joins.push({ condition, partner });
    }
  }

  read(node: PlanNode): Query {
    const query = this.#query;
    this.#readTop(node);
    for (const [position, source] of query.sources.entries()) {
      this.#placeConditions(source, position);
      const isWanted = ({ purpose }: Order): boolean =>
        query.grouping ? purpose === "extreme" || purpose === "group" : purpose !== "group";
      const order = source.join === "inner" ? source.access?.orders.find(isWanted) : undefined;
      if (order) query.order ??= { source, order };
    }
    return query;
  }
}

export function readQuery(plan: PlanNode, accesses: Access[]): Query {
  const byAlias = new Map(accesses.flatMap((access) => access.aliases.map((alias) => [alias, access])));
  return new QueryReader(byAlias, []).read(plan);
}
