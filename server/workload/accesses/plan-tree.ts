import { groupBy } from "../../platform/model/grouping.ts";
import { type DatabaseFacts, relationKey, type TableFacts } from "../facts/model.ts";
import { contentsOf, parseExpression } from "../facts/syntax.ts";
import type { PlanNode } from "../planning/model.ts";

// Finds the uses of tables in a plan, and where each node stands.

export interface Place {
  node: PlanNode;
  parent: Place | null;
  /** The top of the query level that it is in. No join condition reaches across that. */
  level: PlanNode;
}

/** The scans that one table in a FROM clause became. */
export interface Use {
  table: TableFacts;
  scans: [Place, ...Place[]];
  /** Its scans' own, and the one by which the nodes above know a partitioned table. */
  aliases: string[];
}

const SCANS = ["Seq Scan", "Index Scan", "Index Only Scan", "Bitmap Heap Scan"];
const LEVELS = ["Limit", "Subquery Scan", "WindowAgg", "SetOp", "Recursive Union"];

export function isSubplan(node: PlanNode): boolean {
  return node["Parent Relationship"] === "SubPlan" || node["Parent Relationship"] === "InitPlan";
}

/** An Aggregate that computes nothing only makes the rows of a semi-join unique. */
function startsLevel(node: PlanNode): boolean {
  const computes = (text: string): boolean => {
    const expression = parseExpression(text);
    return !expression || contentsOf(expression).functions.length > 0;
  };
  if (node["Node Type"] === "Aggregate") return Boolean(node.Filter) || (node.Output ?? []).some(computes);
  return LEVELS.includes(node["Node Type"]);
}

export function placesOf(node: PlanNode, parent: Place | null = null): Place[] {
  const place = {
    node,
    parent,
    level: !parent || isSubplan(node) || startsLevel(node) ? node : parent.level,
  };
  return [place, ...(node.Plans ?? []).flatMap((child) => placesOf(child, place))];
}

export function isWithin(place: Place | null, top: PlanNode | undefined): boolean {
  return place !== null && (place.node === top || isWithin(place.parent, top));
}

/** The relations that these plans scan, each once. */
export function relationsOf(plans: PlanNode[]): { schema: string; name: string }[] {
  const relations = new Map<string, { schema: string; name: string }>();
  const visit = ({ Schema: schema, "Relation Name": name, Plans }: PlanNode): void => {
    if (schema && name) relations.set(relationKey(schema, name), { schema, name });
    Plans?.forEach(visit);
  };
  plans.forEach(visit);
  return [...relations.values()];
}

/** EXPLAIN makes aliases unique by numbering them. A partition has its parent's. */
function splitAlias(alias = ""): [stem: string, number: number] {
  const [, stem = alias, number = 0] = /^(.*)_(\d+)$/s.exec(alias) ?? [];
  return [stem, Number(number)];
}

function appendAbove({ parent }: Place): PlanNode | null {
  if (!parent) return null;
  const type = parent.node["Node Type"];
  if (type === "Append" || type === "Merge Append") return appendAbove(parent) ?? parent.node;
  return ["Sort", "Incremental Sort", "Result"].includes(type) ? appendAbove(parent) : null;
}

/** The parents take, in order, the numbers that no node has. */
function nameParents(uses: Use[], places: Place[]): void {
  const taken = new Set(places.map(({ node }) => node.Alias));
  const appended = uses.filter(({ table, scans }) => table.partitionKeys && scans.length > 1);
  const numberOf = ({ aliases }: Use): number => splitAlias(aliases[0])[1];
  for (const use of appended.sort((a, b) => numberOf(a) - numberOf(b))) {
    const [stem] = splitAlias(use.aliases[0]);
    let alias = stem;
    for (let number = 1; taken.has(alias); number += 1) alias = `${stem}_${number}`;
    taken.add(alias);
    use.aliases.push(alias);
  }
}

export function usesOf(places: Place[], { byRelation }: DatabaseFacts): Use[] {
  const tableOf = ({ node }: Place): TableFacts | undefined =>
    byRelation.get(relationKey(node.Schema ?? "", node["Relation Name"] ?? ""));
  const scans = places.filter((place) => SCANS.includes(place.node["Node Type"]));
  const uses: Use[] = [];
  for (const siblings of groupBy(scans, (place) => appendAbove(place) ?? place).values()) {
    // UNION ALL can put two uses of a table under one Append, and then its partitions come round again.
    const open = new Map<TableFacts, { use: Use; seen: Set<string> }>();
    for (const place of siblings) {
      const table = tableOf(place);
      if (!table) continue;
      const { Alias: alias = "", Schema: schema = "", "Relation Name": name = "" } = place.node;
      const last = open.get(table);
      if (
        last &&
        !last.seen.has(relationKey(schema, name)) &&
        splitAlias(last.use.aliases[0])[0] === splitAlias(alias)[0]
      ) {
        last.use.scans.push(place);
        last.use.aliases.push(alias);
        last.seen.add(relationKey(schema, name));
        continue;
      }
      const use: Use = { table, scans: [place], aliases: [alias] };
      open.set(table, { use, seen: new Set([relationKey(schema, name)]) });
      uses.push(use);
    }
  }
  nameParents(uses, places);
  return uses;
}
