import type { Node, SortBy } from "libpg-query";
import { lastNameOf, namesOf } from "../sql/tree.ts";

// Parses the expressions that EXPLAIN and the catalog print.

const REMEMBERED_TEXTS = 50_000;
/** Stands for a subquery's result, which may differ for each row. */
export const SUBPLAN = "leafwatch_subplan";

let parser: typeof import("libpg-query");
const parsed = new Map<string, SortBy | null>();

export async function loadSyntax(): Promise<void> {
  parser = await import("libpg-query");
  await parser.loadModule();
}

/** EXPLAIN has words of its own for subqueries, partial aggregates and windows. A user's name in capitals is quoted. */
function withoutPlanWords(text: string): string {
  if (!["Plan ", "PARTIAL ", "(?)"].some((word) => text.includes(word))) return text;
  const words = parser.scanSync(text).tokens.map((token) => token.text);
  const isPlan = (at: number): boolean => words[at] === "SubPlan" || words[at] === "InitPlan";
  const mended = words.map((word, at) => {
    if (isPlan(at)) return word === "InitPlan" ? "$0" : `${SUBPLAN}()`;
    const isLeftOut =
      isPlan(at - 1) ||
      word === "PARTIAL" ||
      (["hashed", "rescan"].includes(word) && isPlan(at + 1)) ||
      (["EXISTS", "ARRAY"].includes(word) && isPlan(at + 2)) ||
      (["ANY", "ALL", "?"].includes(word) && words[at - 1] === "(");
    return isLeftOut ? "" : word;
  });
  return mended.join(" ");
}

function parse(text: string): SortBy | null {
  try {
    const statement = parser.parseSync(`SELECT ORDER BY ${withoutPlanWords(text)}`).stmts?.[0]?.stmt;
    const [key] = (statement && "SelectStmt" in statement && statement.SelectStmt.sortClause) || [];
    return key && "SortBy" in key ? key.SortBy : null;
  } catch {
    return null;
  }
}

/** An expression, with any direction after it. Null if it is not SQL. */
export function parseKey(text: string): SortBy | null {
  if (parsed.size >= REMEMBERED_TEXTS) parsed.clear();
  if (!parsed.has(text)) parsed.set(text, parse(text));
  return parsed.get(text) ?? null;
}

export function parseExpression(text: string): Node | null {
  return parseKey(text)?.node ?? null;
}

export interface Reference {
  /** Null where the plan has only one table, and leaves its name out. */
  alias: string | null;
  /** Empty for the whole row. */
  column: string;
}

interface Contents {
  references: Reference[];
  functions: string[];
  hasConstant: boolean;
}

const contents = new WeakMap<Node, Contents>();

function collect(part: unknown, found: Contents): Contents {
  if (typeof part !== "object" || part === null) return found;
  const node = part as Node;
  if ("ColumnRef" in node) {
    const names = namesOf(node.ColumnRef.fields);
    found.references.push({ alias: names.at(-2) ?? null, column: names.at(-1) ?? "" });
    return found;
  }
  if ("A_Const" in node) found.hasConstant = true;
  if ("FuncCall" in node) found.functions.push(lastNameOf(node.FuncCall.funcname));
  for (const child of Object.values(part)) collect(child, found);
  return found;
}

/** The columns that an expression reads, and the functions that it calls. */
export function contentsOf(node: Node): Contents {
  const found = contents.get(node) ?? collect(node, { references: [], functions: [], hasConstant: false });
  contents.set(node, found);
  return found;
}

/** The operands of nested ANDs or ORs. Anything else is its own only operand. */
export function operandsOf(node: Node, operator: "AND_EXPR" | "OR_EXPR"): Node[] {
  if (!("BoolExpr" in node) || node.BoolExpr.boolop !== operator) return [node];
  return (node.BoolExpr.args ?? []).flatMap((operand) => operandsOf(operand, operator));
}
