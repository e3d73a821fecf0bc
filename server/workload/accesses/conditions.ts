import type { A_Expr, Node } from "libpg-query";
import type { Value } from "../facts/model.ts";
import { contentsOf, operandsOf, SUBPLAN } from "../facts/syntax.ts";
import { readTest } from "../facts/values.ts";
import { lastNameOf } from "../sql/tree.ts";
import type { Condition, ConditionKind, Partner } from "./model.ts";

// Reads a plan's condition as what an index on one of its tables could serve.

/** A condition as one table sees it. */
export interface Viewpoint {
  /** Null unless it reads only this table, and an index could hold it. */
  toValue(node: Node): Value | null;
  reads(node: Node): boolean;
  partnerOf(node: Node): Partner | null;
  volatileFunctions: Set<string>;
}

/** Each operator, with the one that means the same when its sides are swapped. */
const OPERATORS = new Map<string, [kind: ConditionKind, swapped: string | null]>([
  ["=", ["equal", "="]],
  ["<", ["range", ">"]],
  ["<=", ["range", ">="]],
  [">", ["range", "<"]],
  [">=", ["range", "<="]],
  ["@>", ["search", "<@"]],
  ["<@", ["search", "@>"]],
  ["&&", ["search", "&&"]],
  ["@@", ["search", "@@"]],
  ...["?", "?|", "?&", "@?"].map((name): [string, [ConditionKind, null]] => [name, ["search", null]]),
  ...["~~", "~~*", "~", "~*"].map((name): [string, [ConditionKind, null]] => [name, ["pattern", null]]),
]);

const JSONB_OPERATORS = ["@>", "@?", "@@", "?", "?|", "?&"];

function isIndexable({ type }: Value, kind: ConditionKind, operator: string): boolean {
  if (kind === "pattern") return type.name === "text" || type.name === "varchar";
  if (kind !== "search") return type.isSortable;
  if (type.name === "jsonb") return JSONB_OPERATORS.includes(operator);
  return type.name === "tsvector" ? operator === "@@" : type.isArray && ["@>", "&&", "<@"].includes(operator);
}

function plain(value: Value, kind: ConditionKind, operator: string): Condition {
  return { value, kind, operator, listLength: null, tieBreakers: [], partner: null };
}

function listLengthOf(node: Node): number | null {
  if ("TypeCast" in node && node.TypeCast.arg) return listLengthOf(node.TypeCast.arg);
  return "A_ArrayExpr" in node ? (node.A_ArrayExpr.elements?.length ?? null) : null;
}

/** Whether it has one value for the whole of an index scan. */
function isFixed(node: Node, view: Viewpoint): boolean {
  const varies = (name: string): boolean => name === SUBPLAN || view.volatileFunctions.has(name);
  return !view.reads(node) && !contentsOf(node).functions.some(varies);
}

function compared(
  own: Node,
  operator: string,
  other: Node,
  isList: boolean,
  view: Viewpoint,
): Condition | null {
  const [kind] = OPERATORS.get(operator) ?? [];
  const [first, ...rest] = "RowExpr" in own && kind === "range" ? (own.RowExpr.args ?? []) : [own];
  const value = first && view.toValue(first);
  if (!kind || !value || !isIndexable(value, kind, operator) || !isFixed(other, view)) return null;
  const following = rest.map((node) => view.toValue(node));
  return {
    ...plain(value, isList && kind === "equal" ? "list" : kind, operator),
    listLength: isList ? listLengthOf(other) : null,
    tieBreakers: following.every((one) => one !== null) ? following : [],
    partner: view.partnerOf(other),
  };
}

function readComparison({ kind, name, lexpr, rexpr }: A_Expr, view: Viewpoint): Condition | null {
  if (!lexpr || !rexpr || (kind !== "AEXPR_OP" && kind !== "AEXPR_OP_ANY")) return null;
  const operator = lastNameOf(name);
  const swapped = kind === "AEXPR_OP" && OPERATORS.get(operator)?.[1];
  return (
    compared(lexpr, operator, rexpr, kind === "AEXPR_OP_ANY", view) ??
    (swapped ? compared(rexpr, swapped, lexpr, false, view) : null)
  );
}

export function readCondition(node: Node, view: Viewpoint): Condition | null {
  const test = readTest(node, view.toValue);
  if (test) return plain(test.value, "test", test.is);
  if ("A_Expr" in node) return readComparison(node.A_Expr, view);
  if (!("BooleanTest" in node) || !node.BooleanTest.arg) return null;
  const { arg, booltesttype } = node.BooleanTest;
  const value = booltesttype === "IS_TRUE" || booltesttype === "IS_FALSE" ? view.toValue(arg) : null;
  return value && plain(value, "equal", "=");
}

/** The branches of an OR. Null if it is none, or an index could not serve one of them. */
export function readBranches(node: Node, view: Viewpoint): Condition[][] | null {
  const branches = operandsOf(node, "OR_EXPR");
  if (branches.length < 2) return null;
  const read = branches.map((branch) =>
    operandsOf(branch, "AND_EXPR").flatMap((operand) => readCondition(operand, view) ?? []),
  );
  return read.every((conditions) => conditions.length > 0) ? read : null;
}

/** `a = $1 OR a = $2` is a list. */
export function asList(branches: Condition[][]): Condition | null {
  const [first, ...others] = branches.flat();
  const isAlike = ({ value, kind, partner }: Condition): boolean =>
    value === first?.value && kind === "equal" && !partner;
  if (!first || others.length >= branches.length || ![first, ...others].every(isAlike)) return null;
  return { ...first, kind: "list", listLength: branches.length };
}

function timeHindrance(column: string): string {
  return `The date of ${column} depends on the session's time zone, so no index can hold it. Compare ${column} itself with the start and the end of the period.`;
}

function hindranceOfSide(node: Node, view: Viewpoint): string | null {
  if ("TypeCast" in node && node.TypeCast.arg && !view.toValue(node)) {
    const value = view.toValue(node.TypeCast.arg);
    const to = lastNameOf(node.TypeCast.typeName?.names);
    if (!value?.column) return null;
    if (value.type.name === "timestamptz" && to === "date") return timeHindrance(value.sql);
    return `${value.sql} is cast to ${to} before it is compared, so an index on it cannot be used. Compare it with a value of its own type.`;
  }
  if (!("FuncCall" in node)) return null;
  const { funcname, args = [] } = node.FuncCall;
  const last = args.at(-1);
  const value = last && view.toValue(last);
  if (
    value?.type.name === "timestamptz" &&
    ["date", "date_trunc", "extract", "date_part"].includes(lastNameOf(funcname))
  )
    return timeHindrance(value.sql);
  if (value?.column && ["extract", "date_part"].includes(lastNameOf(funcname)))
    return `A part of ${value.sql} is compared, so an index on it cannot be used. For a year or another period, compare ${value.sql} itself with its start and its end.`;
  if (!value || lastNameOf(funcname) !== "to_tsvector" || args.length > 1) return null;
  return `to_tsvector(${value.sql}) depends on a setting, so no index can hold it. Name the configuration as its first argument.`;
}

/** Why no index serves a condition that would need only a small change. */
export function hindranceOf(node: Node, view: Viewpoint): string | null {
  if (!("A_Expr" in node) || !OPERATORS.has(lastNameOf(node.A_Expr.name))) return null;
  const { kind, lexpr, rexpr } = node.A_Expr;
  if (!lexpr || !rexpr || !(isFixed(lexpr, view) || isFixed(rexpr, view))) return null;
  const array = kind === "AEXPR_OP_ANY" ? view.toValue(rexpr) : null;
  if (array?.type.isArray)
    return `No index serves = ANY (${array.sql}). Written as ${array.sql} @> ARRAY[…], it could use a GIN index.`;
  return hindranceOfSide(lexpr, view) ?? hindranceOfSide(rexpr, view);
}
