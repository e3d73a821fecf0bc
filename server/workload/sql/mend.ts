import type { Node } from "libpg-query";
import { newParameters, type Parsed, type Token, textOf } from "./parser.ts";
import { as, findAll, namesOf, walk } from "./tree.ts";

// Normalized text is not always SQL. Each function here mends one thing, by changing the tokens in place.

/** How many values a collapsed list is taken to have. With one, it would be planned as an equality. */
const COLLAPSED_LIST_LENGTH = 3;

/** Writes `text` in place of the tokens from `start` up to `end`. */
export function replace(tokens: Token[], start: number, end: number, text: string): void {
  for (const [offset, token] of tokens.slice(start, end).entries())
    Object.assign(token, { text: offset === 0 ? text : "", word: "" });
}

/** The place of the first token from `start` on that passes the test, or else the number of tokens. */
export function seek(tokens: Token[], start: number, test: (token: Token, place: number) => boolean): number {
  let place = start;
  for (let token = tokens[place]; token && !test(token, place); token = tokens[place]) place += 1;
  return Math.min(place, tokens.length);
}

/** The place of the parenthesis that closes the one at `start`. */
export function closing(tokens: Token[], start: number): number {
  return seek(tokens, start + 1, ({ depth }) => depth === tokens[start]?.depth);
}

/** `interval $1 day` becomes `$1::interval day`, `EXTRACT($1 FROM x)` a plain call, and a collapsed list a list. */
export function mendSyntax({ trees, tokens, placeOf }: Parsed): void {
  const newParameter = newParameters(tokens);
  for (const { arg, typeName } of findAll("TypeCast", trees)) {
    const [type, value] = [placeOf(typeName?.location), placeOf(as("ParamRef", arg)?.location ?? -1)];
    if (type >= 0 && type < value)
      replace(tokens, type, value + 1, `${tokens[value]?.text}::${textOf(tokens.slice(type, value))}`);
  }
  tokens.forEach((token, place) => {
    if (token.kind === "comment")
      token.text = Array.from({ length: COLLAPSED_LIST_LENGTH - 1 }, () => `, ${newParameter()}`).join("");
    if (token.word !== "extract") return;
    const [field, from] = [tokens[place + 2], tokens[place + 3]];
    if (field?.kind === "parameter" && from?.word === "from")
      replace(tokens, place, place + 4, `pg_catalog.extract(${field.text},`);
  });
}

/** FOR UPDATE and its kin need the right to update. */
export function dropRowLocks({ trees, tokens }: Parsed): void {
  if (findAll("LockingClause", trees).length === 0) return;
  tokens.forEach(({ word, depth }, place) => {
    if (word !== "for" || !/^(update|no|share|key)$/.test(tokens[place + 1]?.word ?? "")) return;
    const isPast = (token: Token): boolean =>
      token.depth < depth || /^(limit|offset|fetch|on|returning)$/.test(token.word);
    replace(tokens, place, seek(tokens, place, isPast), "");
  });
}

/**
 * In conditions, makes a parameter of each call without arguments that `typeOf` knows, such as `now()` or
 * `current_date`. The planner then calls nothing, and has no value to look up in an index.
 */
export function hideCalls(
  { trees, tokens, placeOf }: Parsed,
  typeOf: (names: string[]) => string | undefined,
): void {
  const newParameter = newParameters(tokens);
  const hide = (names: string[], location: number | undefined): void => {
    const [start, type] = [placeOf(location), typeOf(names)];
    if (!type) return;
    const open = start + 2 * names.length - 1;
    const end = tokens[open]?.word === "(" ? closing(tokens, open) + 1 : open;
    replace(tokens, start, end, `CAST(${newParameter()} AS ${type})`);
  };
  walk(trees, (key, condition) => {
    if (!/^(whereClause|quals|havingClause)$/.test(key)) return true;
    for (const { location } of findAll("SQLValueFunction", condition))
      hide([tokens[placeOf(location)]?.word ?? ""], location);
    for (const { funcname, args, agg_star, location } of findAll("FuncCall", condition))
      if (!args && !agg_star) hide(namesOf(funcname), location);
    return false;
  });
}

function renumber(
  { tokens, placeOf }: Parsed,
  parameter: { number?: number; location?: number },
  text: string,
): void {
  const token = tokens[placeOf(parameter.location)];
  if (token) token.text = text;
  parameter.number = Number(text.slice(1));
}

/**
 * A client can declare a parameter's type, and then use it where none can be inferred, as in `$1 IS NULL OR a = $1`.
 * So a repeated one gets a number of its own in a test for null or, with `everywhere`, at each further use.
 */
export function splitParameters(parsed: Parsed, everywhere: boolean): void {
  const newParameter = newParameters(parsed.tokens);
  const all = findAll("ParamRef", parsed.trees);
  const uses = new Map<number | undefined, number>();
  for (const { number } of all) uses.set(number, (uses.get(number) ?? 0) + 1);
  const tested = findAll("NullTest", parsed.trees).flatMap(({ arg }) => as("ParamRef", arg) ?? []);
  for (const parameter of everywhere ? all.reverse() : tested) {
    const count = uses.get(parameter.number) ?? 0;
    if (count < 2) continue;
    uses.set(parameter.number, count - 1);
    renumber(parsed, parameter, newParameter());
  }
}

/** The expression without its parameters' numbers, and without the tables of its columns. */
function shapeOf(node: object): string {
  return JSON.stringify(node, (key, value) => {
    if (key === "fields") return namesOf(value).at(-1);
    return /^(number|location|\w*list_(start|end))$/.test(key) ? undefined : value;
  });
}

/** Gives each expression in the clauses the parameters of a key that has its shape. Keys of one shape take turns. */
function matchKeys(parsed: Parsed, keys: (Node | undefined)[], clauses: unknown[]): void {
  const numbersOf = (node: object): string[] => findAll("ParamRef", node).map(({ number }) => `$${number}`);
  const byShape = new Map<string, string[][]>();
  const kinds = new Set<string>();
  for (const key of keys) {
    if (!key || numbersOf(key).length === 0 || findAll("ColumnRef", key).length === 0) continue;
    byShape.set(shapeOf(key), [...(byShape.get(shapeOf(key)) ?? []), numbersOf(key)]);
    kinds.add(Object.keys(key).join());
  }
  if (byShape.size === 0) return;
  for (const clause of clauses) {
    const turns = new Map<string[][], number>();
    walk(clause, (kind, fields) => {
      const node = { [kind]: fields };
      const peers = kinds.has(kind) && byShape.get(shapeOf(node));
      if (!peers) return true;
      const turn = turns.get(peers) ?? 0;
      turns.set(peers, turn + 1);
      const own = numbersOf(node).join();
      const numbers = peers.find((peer) => peer.join() === own) ?? peers[turn % peers.length];
      for (const [at, parameter] of findAll("ParamRef", node).entries())
        renumber(parsed, parameter, numbers?.[at] ?? `$${parameter.number}`);
      return false;
    });
  }
}

/** Each constant got its own number, so `SELECT f(a, $1) … GROUP BY f(a, $2)` no longer names one expression twice. */
export function rejoinParameters(parsed: Parsed): void {
  for (const select of findAll("SelectStmt", parsed.trees)) {
    const { targetList = [], groupClause = [], distinctClause = [], havingClause, sortClause } = select;
    const targets = targetList.map((target) => as("ResTarget", target));
    const expressionsOf = (key: Node): (Node | undefined)[] => {
      const parts = as("GroupingSet", key)?.content ?? as("RowExpr", key)?.args;
      if (parts) return parts.flatMap(expressionsOf);
      const alias = namesOf(as("ColumnRef", key)?.fields).join(".");
      const position = as("A_Const", key)?.ival?.ival ?? 0;
      return [(targets[position - 1] ?? targets.find((target) => target?.name === alias))?.val ?? key];
    };
    const grouped = [groupClause, targetList, havingClause, sortClause, distinctClause, select.windowClause];
    matchKeys(parsed, groupClause.flatMap(expressionsOf), grouped);
    // A plain DISTINCT is a list of one empty node.
    const isPlain = distinctClause.some((key) => Object.keys(key).length === 0);
    const distinct = isPlain ? targets.map((target) => target?.val) : distinctClause.flatMap(expressionsOf);
    matchKeys(parsed, distinct, [sortClause]);
  }
  for (const { agg_distinct, args = [], agg_order } of findAll("FuncCall", parsed.trees))
    if (agg_distinct) matchKeys(parsed, args, [agg_order]);
}
