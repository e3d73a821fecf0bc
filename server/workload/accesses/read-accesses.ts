import type { Node } from "libpg-query";
import { sumOf } from "../../platform/model/sums.ts";
import { type DatabaseFacts, relationKey, type Value } from "../facts/model.ts";
import { contentsOf, operandsOf, parseExpression, type Reference } from "../facts/syntax.ts";
import { readValue } from "../facts/values.ts";
import type { PlanNode } from "../planning/model.ts";
import { asList, hindranceOf, readBranches, readCondition, type Viewpoint } from "./conditions.ts";
import { findUnmatched } from "./matching.ts";
import type { Access, Condition, Partner } from "./model.ts";
import { readOrders } from "./orders.ts";
import { isSubplan, isWithin, type Place, placesOf, type Use, usesOf } from "./plan-tree.ts";

const SCAN_CONDITIONS = ["Index Cond", "Recheck Cond", "Filter"] as const;
const JOIN_CONDITIONS = ["Hash Cond", "Merge Cond", "Join Filter"] as const;
/** A scan below one of these may list every column of its table, since that saves it a projection. */
const PROJECTING = ["Nested Loop", "Hash Join", "Merge Join", "Aggregate", "Group", "Result", "ProjectSet"];

function conjunctsOf(
  node: PlanNode,
  fields: readonly (typeof SCAN_CONDITIONS | typeof JOIN_CONDITIONS)[number][],
): Node[] {
  return fields.flatMap((field) => {
    const text = node[field];
    const expression = text && parseExpression(text);
    return expression ? operandsOf(expression, "AND_EXPR") : [];
  });
}

function indexNamesOf(node: PlanNode): string[] {
  const below = (node.Plans ?? []).filter((child) => !isSubplan(child)).flatMap(indexNamesOf);
  return node["Index Name"] ? [node["Index Name"], ...below] : below;
}

function toAccess({ table, scans, aliases }: Use): Access {
  const names = new Set(scans.flatMap(({ node }) => indexNamesOf(node)));
  return {
    ...{
      table,
      aliases,
      conditions: [],
      alternatives: [],
      otherFilterCount: 0,
      orders: [],
      neededColumns: [],
    },
    ...{ unprunedShare: 1, unprunedPartitions: 1, unmatchedIndexes: [], hindrances: [] },
    usedIndexes: table.indexes.filter((index) => index.names.some((name) => names.has(name))),
  };
}

/** A generic plan keeps every partition. How many a range of real values spans is not known, and a tenth is assumed. */
function prune(access: Access, scans: Place[]): void {
  const { table, conditions } = access;
  if (!table.partitionKeys) return;
  const scanned = new Set(
    scans.map(({ node }) => relationKey(node.Schema ?? "", node["Relation Name"] ?? "")),
  );
  const heaps = table.heaps.filter(({ schema, name }) => scanned.has(relationKey(schema, name)));
  const pages = Math.max(
    1,
    sumOf(heaps, (heap) => heap.pages),
  );
  // A value is more likely to lie in a large partition.
  const oneShare = (sumOf(heaps, (heap) => heap.pages ** 2) / pages ** 2) ** (1 / table.partitionKeys.length);
  let share = 1;
  for (const { value, strategy } of table.partitionKeys) {
    const own = conditions.filter((one) => one.value === value && one.partner?.kind !== "join");
    const bounds = strategy === "hash" ? 0 : own.filter(({ kind }) => kind === "range").length;
    const counts = own.flatMap(({ kind, listLength }) =>
      kind === "equal" ? 1 : kind === "list" ? (listLength ?? 10) : [],
    );
    share *= Math.min(
      1,
      ...counts.map((count) => count * oneShare),
      Math.max(oneShare, [1, 1 / 3][bounds] ?? 0.1),
    );
  }
  access.unprunedShare = (share * pages) / Math.max(1, table.pages);
  access.unprunedPartitions = Math.max(1, Math.round(share * heaps.length));
}

class PlanReader {
  readonly #facts: DatabaseFacts;
  readonly #places: Place[];
  readonly #uses = new Map<Access, Use>();
  readonly #byAlias = new Map<string | null, Access>();
  readonly #filtered = new Map<Access, Set<string>>();

  constructor(plan: PlanNode, facts: DatabaseFacts) {
    this.#facts = facts;
    this.#places = placesOf(plan);
    const uses = usesOf(this.#places, facts);
    for (const use of uses) {
      const access = toAccess(use);
      this.#uses.set(access, use);
      this.#filtered.set(access, new Set());
      for (const alias of use.aliases) this.#byAlias.set(alias, access);
      if (uses.length === 1) this.#byAlias.set(null, access);
    }
  }

  /** The partitions of one use have the same conditions, so the first stands for all. */
  #scanOf(access: Access): Place {
    return (this.#uses.get(access) as Use).scans[0];
  }

  #accessesIn(node: Node): Set<Access | undefined> {
    return new Set(contentsOf(node).references.map(({ alias }) => this.#byAlias.get(alias)));
  }

  #toValue(node: Node, access: Access): Value | null {
    const accesses = this.#accessesIn(node);
    return accesses.size === 1 && accesses.has(access) ? readValue(node, access.table, this.#facts) : null;
  }

  #partnerOf(node: Node, access: Access): Partner | null {
    const aliases = [...new Set(contentsOf(node).references.flatMap(({ alias }) => alias ?? []))];
    if (aliases.length === 0) return null;
    const [first = null, ...more] = this.#accessesIn(node);
    const other = more.length === 0 ? first : null;
    const { level } = this.#scanOf(access);
    const isInside = (alias: string): boolean => {
      const known = this.#byAlias.get(alias);
      const place = known ? this.#scanOf(known) : this.#places.find((one) => one.node.Alias === alias);
      return !place || isWithin(place, level);
    };
    const kind = aliases.some(isInside) ? "join" : "outer";
    return { kind, aliases, access: other, value: other && this.#toValue(node, other) };
  }

  #viewOf(access: Access): Viewpoint {
    return {
      toValue: (node) => this.#toValue(node, access),
      reads: (node) => this.#accessesIn(node).has(access),
      partnerOf: (node) => this.#partnerOf(node, access),
      volatileFunctions: this.#facts.volatileFunctions,
    };
  }

  /** An outer join returns every row of one side, so that side cannot be looked up from the other. */
  #mayLookUp(access: Access, { aliases, access: other }: Partner): boolean {
    const from = other ? this.#scanOf(other) : this.#places.find(({ node }) => node.Alias === aliases[0]);
    for (let place = this.#scanOf(access); from && place.parent; place = place.parent) {
      const { node } = place.parent;
      if (!isWithin(from, node)) continue;
      const type = node["Join Type"] ?? "";
      const preserved =
        place.node["Parent Relationship"] === "Outer" ? ["Left", "Anti"] : ["Right", "Right Anti"];
      return ![...preserved, "Full"].includes(type);
    }
    return true;
  }

  #add(access: Access, condition: Condition): void {
    const { value, kind, operator, partner } = condition;
    const isSame = (one: Condition): boolean =>
      one.value === value &&
      one.operator === operator &&
      (partner
        ? one.partner?.value === partner.value &&
          (one.partner.access ?? one.partner.aliases[0]) === (partner.access ?? partner.aliases[0])
        : kind === "test");
    if (!access.conditions.some(isSame) && (!partner || this.#mayLookUp(access, partner)))
      access.conditions.push(condition);
  }

  /** Returns whether an index could serve it. */
  #apply(node: Node, access: Access): boolean {
    const view = this.#viewOf(access);
    const branches = readBranches(node, view);
    const condition = branches ? asList(branches) : readCondition(node, view);
    if (condition) this.#add(access, condition);
    else if (branches?.flat().every(({ partner }) => !partner || this.#mayLookUp(access, partner)))
      access.alternatives.push(branches);
    else {
      const hindrance = hindranceOf(node, view);
      if (hindrance && !access.hindrances.includes(hindrance)) access.hindrances.push(hindrance);
      return false;
    }
    return true;
  }

  /** A condition between tables counts for each of them, wherever this plan happens to check it. */
  #applyToJoined(node: Node, place: Place, except?: Access): void {
    const accesses = this.#accessesIn(node);
    if (accesses.size < 2) return;
    for (const access of accesses)
      if (access && access !== except && this.#scanOf(access).level === place.level)
        this.#apply(node, access);
  }

  #readScan(access: Access): void {
    const scan = this.#scanOf(access);
    for (const node of conjunctsOf(scan.node, SCAN_CONDITIONS)) {
      if (!this.#apply(node, access)) access.otherFilterCount += 1;
      this.#applyToJoined(node, scan, access);
      if (this.#accessesIn(node).size === 1)
        for (const { column } of contentsOf(node).references) this.#filtered.get(access)?.add(column);
    }
    // The plan leaves out what a partial index's predicate already ensures.
    const [index, ...others] = access.usedIndexes;
    for (const { value, is } of (others.length === 0 && index?.predicate?.tests) || [])
      this.#add(access, {
        value,
        kind: "test",
        operator: is,
        listLength: null,
        tieBreakers: [],
        partner: null,
      });
  }

  /** If a = b and b = c, then a can be looked up from c. Each round reaches twice as far. */
  #addImplied(): void {
    const isJoin = ({ kind, partner }: Condition): boolean => kind === "equal" && partner?.kind === "join";
    for (let round = 0; round < 2; round += 1)
      for (const access of this.#uses.keys())
        for (const condition of access.conditions.filter(isJoin))
          for (const { value, partner } of condition.partner?.access?.conditions.filter(isJoin) ?? [])
            if (value === condition.partner?.value && partner && partner.access !== access)
              this.#add(access, { ...condition, partner });
  }

  #need({ alias, column }: Reference): void {
    const access = this.#byAlias.get(alias);
    if (!access?.neededColumns || access.neededColumns.includes(column)) return;
    if (access.table.columns.has(column)) access.neededColumns.push(column);
    else if (alias !== null || column === "ctid") access.neededColumns = null;
  }

  #readNeeds(): void {
    const later = new Set([...this.#uses.values()].flatMap(({ scans }) => scans.slice(1)));
    for (const place of this.#places.filter((one) => !later.has(one))) {
      const { node, parent } = place;
      const mayListAll =
        node["Relation Name"] && !isSubplan(node) && PROJECTING.includes(parent?.node["Node Type"] ?? "");
      const texts = [
        ...((!mayListAll && node.Output) || []),
        ...(node["Group Key"] ?? []),
        ...[...SCAN_CONDITIONS, ...JOIN_CONDITIONS].flatMap((field) => node[field] ?? []),
      ];
      for (const expression of texts.map(parseExpression))
        for (const reference of expression ? contentsOf(expression).references : []) this.#need(reference);
    }
  }

  read(): Access[] {
    for (const access of this.#uses.keys()) this.#readScan(access);
    for (const place of this.#places)
      for (const node of conjunctsOf(place.node, JOIN_CONDITIONS)) this.#applyToJoined(node, place);
    this.#addImplied();
    this.#readNeeds();
    for (const [access, { scans }] of this.#uses) {
      access.orders = readOrders(scans[0], access, (node) => this.#toValue(node, access));
      access.unmatchedIndexes = findUnmatched(access, this.#filtered.get(access) ?? new Set());
      prune(access, scans);
    }
    return [...this.#uses.keys()];
  }
}

/** `plan` is the top node of a verbose plan, and `facts` are those of its `relationsOf`. */
export function readAccesses(plan: PlanNode, facts: DatabaseFacts): Access[] {
  return new PlanReader(plan, facts).read();
}
