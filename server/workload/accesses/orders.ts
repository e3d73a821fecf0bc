import type { Node } from "libpg-query";
import { type Key, keyOn, type Value } from "../facts/model.ts";
import { parseExpression, parseKey } from "../facts/syntax.ts";
import { lastNameOf } from "../sql/tree.ts";
import type { Access, Order } from "./model.ts";
import { isSubplan, type Place } from "./plan-tree.ts";

// The orders in which the nodes above a scan want its rows.

type ToValue = (node: Node) => Value | null;

/** These can hand on rows in the order of one table below them, or could if they were planned otherwise. */
const JOINS = ["Nested Loop", "Hash Join", "Merge Join", "Hash", "Materialize", "Memoize"];
const PASSING = [
  "Result",
  "Append",
  "Merge Append",
  "LockRows",
  "Subquery Scan",
  "Gather",
  "Gather Merge",
  "ProjectSet",
];
const SORTS = ["Sort", "Incremental Sort"];

function readKeys(texts: string[], toValue: ToValue): Pick<Order, "keys" | "isComplete"> {
  const keys: Key[] = [];
  for (const text of texts) {
    const { node, sortby_dir: direction, sortby_nulls: nulls } = parseKey(text) ?? {};
    const value = node && direction !== "SORTBY_USING" ? toValue(node) : null;
    if (!value?.type.isSortable) break;
    const isDescending = direction === "SORTBY_DESC";
    const hasNullsFirst = nulls === "SORTBY_NULLS_DEFAULT" ? isDescending : nulls === "SORTBY_NULLS_FIRST";
    keys.push({ ...keyOn(value), isDescending, hasNullsFirst });
  }
  return { keys, isComplete: keys.length === texts.length };
}

/** What the nearest node above that is not one of `through` does with sorted rows. */
function purposeAbove(place: Place, through: string[]): Order["purpose"] | null {
  const { parent, node } = place;
  if (!parent || isSubplan(node)) return "sort";
  const type = parent.node["Node Type"];
  if (through.includes(type)) return purposeAbove(parent, through);
  if (type === "Limit") return "limit";
  if (type === "Unique" || type === "Group" || parent.node.Strategy === "Sorted") return "group";
  return type === "WindowAgg" ? "sort" : null;
}

/** The planner turns min and max into index scans only if the query computes no other aggregate. */
function readExtremes(outputs: string[], toValue: ToValue): Order[] {
  const orders: Order[] = [];
  const visit = (part: unknown): boolean => {
    if (typeof part !== "object" || part === null) return true;
    const node = part as Node;
    if ("ColumnRef" in node) return false;
    if (!("FuncCall" in node)) return Object.values(part).every(visit);
    const { funcname, args = [], agg_filter: filter } = node.FuncCall;
    const name = lastNameOf(funcname);
    if (name !== "min" && name !== "max") return args.length > 0 && args.every(visit);
    const value = args[0] && !filter ? toValue(args[0]) : null;
    if (!value?.type.isSortable) return false;
    const key = { ...keyOn(value), isDescending: name === "max", hasNullsFirst: name === "max" };
    orders.push({ purpose: "extreme", keys: [key], isComplete: true });
    return true;
  };
  return outputs.map(parseExpression).every((node) => node && visit(node)) ? orders : [];
}

/** A plan that takes its order from an index has no Sort to tell of it. */
function orderOfIndex(scan: Place, { usedIndexes: [index], conditions }: Access): Order[] {
  const direction = scan.node["Scan Direction"];
  const purpose = purposeAbove(scan, [...PASSING, "Nested Loop"]);
  if (
    index?.accessMethod !== "btree" ||
    !direction ||
    !purpose ||
    scan.node["Parent Relationship"] === "Inner"
  )
    return [];
  const isBackward = direction === "Backward";
  // With no LIMIT above it, an index scan that has a condition may have been chosen for that alone.
  if (purpose === "sort" && !isBackward && scan.node["Index Cond"]) return [];
  const keys = index.keys
    .filter(
      ({ value }) =>
        !conditions.some(
          (one) => one.value === value && one.kind === "equal" && one.partner?.kind !== "join",
        ),
    )
    .map((key) => ({
      ...key,
      isDescending: key.isDescending !== isBackward,
      hasNullsFirst: key.hasNullsFirst !== isBackward,
    }));
  return keys.length > 0 ? [{ purpose, keys, isComplete: true }] : [];
}

export function readOrders(scan: Place, access: Access, toValue: ToValue): Order[] {
  let isJoined = false;
  for (let place = scan; place.parent && !isSubplan(place.node); place = place.parent) {
    const { node } = place.parent;
    const type = node["Node Type"];
    isJoined ||= JOINS.includes(type);
    if (type === "Aggregate" && node.Strategy === "Plain")
      return isJoined ? [] : readExtremes(node.Output ?? [], toValue);
    const purpose = SORTS.includes(type) ? purposeAbove(place.parent, PASSING) : node["Group Key"] && "group";
    if (purpose) {
      const order = { purpose, ...readKeys(node["Sort Key"] ?? node["Group Key"] ?? [], toValue) };
      return order.keys.length > 0 ? [order] : [];
    }
    if (![...JOINS, ...PASSING, ...SORTS].includes(type)) break;
  }
  return orderOfIndex(scan, access);
}
