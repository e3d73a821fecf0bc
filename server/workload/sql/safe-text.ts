import type { Node } from "libpg-query";
import { loadParser, newParameters, type Parse, type Parsed, textOf } from "./parser.ts";
import { as, findAll, walk } from "./tree.ts";

const KINDS = {
  ...{ SelectStmt: "select", InsertStmt: "insert", UpdateStmt: "update" },
  ...{ DeleteStmt: "delete", MergeStmt: "merge" },
} as const;

export type StatementKind = (typeof KINDS)[keyof typeof KINDS];

export type SafeText =
  | { text: string; kind: StatementKind; refusal: null }
  /** `utility` is certain to be no part of the workload. With the others, there is no telling what the text is. */
  | { text: null; kind: null; refusal: "utility" | "unparsable" | "too-large" };

/** pg_stat_statements puts `$1` right where the quote was, so `interval'1 day'` comes out as one name. */
const RUN_TOGETHER =
  /^(?:n|(interval|date|time|timestamp|timestamptz|zone|select|when|then|else|i?like|escape|between|and|or))(\$\d+)$/i;

function kindOf(tree: Node | undefined): StatementKind | undefined {
  if (findAll("SelectStmt", tree).some(({ intoClause }) => intoClause)) return undefined;
  return KINDS[Object.keys(tree ?? {})[0] as keyof typeof KINDS];
}

/** The constants that are grammar: a column's position, and a type's modifiers. */
function grammarConstants(tree: Node | undefined): Set<object | undefined> {
  const found = new Set<object | undefined>();
  const add = (node: Node | undefined): void => void found.add(as("A_Const", node));
  const addGroup = (node: Node): void => {
    const row = as("RowExpr", node);
    const parts = row?.row_format === "COERCE_IMPLICIT_CAST" ? row.args : as("GroupingSet", node)?.content;
    if (parts) parts.forEach(addGroup);
    else add(node);
  };
  for (const { sortClause = [], groupClause = [], distinctClause = [] } of findAll("SelectStmt", tree)) {
    for (const sort of sortClause) add(as("SortBy", sort)?.node);
    groupClause.forEach(addGroup);
    distinctClause.forEach(add);
  }
  walk(tree, (key, value) => {
    if (key === "typmods") (value as Node[]).forEach(add);
  });
  return found;
}

/**
 * Every string and fraction goes, wherever it stands. An integer stays only if it is grammar: one of those above, or
 * one of which the parser makes no constant, as in `current_time(3)` and `int[3]`.
 */
function replaceLiterals({ trees: [tree], tokens, placeOf }: Parsed): void {
  const grammar = grammarConstants(tree);
  const values = new Set(tokens.filter(({ kind }) => kind === "string" || kind === "number"));
  for (const constant of findAll("A_Const", tree)) {
    const start = placeOf(constant.location);
    // A negative number's location is that of its sign.
    let place = start;
    while (/^[-(]$/.test(tokens[place]?.word ?? "")) place += 1;
    const [first, token] = [tokens[start], tokens[place]];
    if (!first || !token) continue;
    if (token.kind === "integer" ? !grammar.has(constant) : /^(true|false|null)$/.test(token.word))
      values.add(token);
    if (values.has(token) && place === start + 1 && first.word === "-") {
      token.space = first.space;
      first.text = "";
    }
  }
  const newParameter = newParameters(tokens);
  tokens.forEach((token, place) => {
    if (token.kind === "name") token.text = token.text.replace(RUN_TOGETHER, "$1 $2").trimStart();
    if (!values.has(token) || token.text === "") return;
    token.text = newParameter();
    // N'…' and U&'…' UESCAPE '…' are several tokens each.
    const [before, after, character] = [tokens[place - 1], tokens[place + 1], tokens[place + 2]];
    if (before?.kind === "keyword" && /^n$/i.test(before.text))
      [before.text, token.space] = ["", before.space];
    if (after?.word === "uescape" && character?.kind === "string") [after.text, character.text] = ["", ""];
  });
}

/** As `safeText`, for a caller that has loaded the parser. */
export function clean(parse: Parse, text: string): SafeText {
  const refuse = (refusal: NonNullable<SafeText["refusal"]>): SafeText => ({
    text: null,
    kind: null,
    refusal,
  });
  const parsed = parse(text);
  if (typeof parsed === "string") return refuse(parsed);
  const [tree, ...others] = parsed.trees;
  const prepared = as("PrepareStmt", tree);
  const kind = kindOf(prepared?.query ?? tree);
  if (!kind || others.length > 0) return refuse("utility");
  replaceLiterals(parsed);
  const start = prepared ? parsed.tokens.findIndex(({ word }) => word === "as") + 1 : 0;
  const safe = textOf(parsed.tokens.slice(start).filter(({ word }) => word !== ";"));
  // In a few places, such as a path of JSON_TABLE, the grammar takes only a literal.
  const reparsed = safe === text ? parsed : parse(safe);
  return typeof reparsed === "string" ? refuse(reparsed) : { text: safe, kind, refusal: null };
}

/**
 * What may be stored and shown of a text from pg_stat_statements: one query or write, without comments, and with a
 * parameter for each literal. The view holds literals after an eviction, and in the text of a PREPARE. Never throws.
 */
export async function safeText(text: string): Promise<SafeText> {
  return clean(await loadParser(), text);
}
