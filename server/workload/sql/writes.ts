import type { DeleteStmt, InsertStmt, MergeStmt, Node, RangeVar, UpdateStmt } from "libpg-query";
import { identifier } from "../../platform/connections/sql.ts";
import { closing, replace, seek } from "./mend.ts";
import { type Parsed, type Token, textOf } from "./parser.ts";
import { as, findAll, walk } from "./tree.ts";

// EXPLAIN needs the statement's own rights. So each write is turned into the SELECT that finds its rows.

export type WriteStatement = InsertStmt & UpdateStmt & DeleteStmt & MergeStmt & { relation: RangeVar };

export interface WriteNode {
  kind: "InsertStmt" | "UpdateStmt" | "DeleteStmt" | "MergeStmt";
  statement: WriteStatement;
}

export interface Effect {
  kind: "insert" | "update" | "delete";
  columns: string[];
}

/** The statement itself if it writes, and those in its WITH. */
export function writeNodesOf(tree: unknown): WriteNode[] {
  const found: WriteNode[] = [];
  walk(tree, (kind, statement) => {
    if (/^(Insert|Update|Delete|Merge)Stmt$/.test(kind)) found.push({ kind, statement } as WriteNode);
  });
  return found;
}

export function effectsOf({ kind, statement }: WriteNode): Effect[] {
  const clauses = findAll("MergeWhenClause", statement.mergeWhenClauses);
  const does = (command: string): boolean => clauses.some(({ commandType }) => commandType === command);
  const assignments = [
    ...(statement.targetList ?? statement.onConflictClause?.targetList ?? []),
    ...clauses.flatMap(({ commandType, targetList = [] }) =>
      commandType === "CMD_UPDATE" ? targetList : [],
    ),
  ];
  const columns = [...new Set(assignments.flatMap((target) => as("ResTarget", target)?.name ?? []))];
  const effects: Effect[] = [];
  if (kind === "InsertStmt" || does("CMD_INSERT")) effects.push({ kind: "insert", columns: [] });
  if (columns.length > 0) effects.push({ kind: "update", columns });
  if (kind === "DeleteStmt" || does("CMD_DELETE")) effects.push({ kind: "delete", columns: [] });
  return effects;
}

/** The tables and views that the tree names, and the WITH queries that it reads. */
export function relationsOf(tree: unknown): RangeVar[] {
  const found: RangeVar[] = [];
  walk(tree, (key, value) => {
    if ("relname" in value) found.push(value as RangeVar);
    return key !== "LockingClause";
  });
  return found;
}

/** The outermost subqueries among the tokens, each as an expression. */
function subqueriesIn(tokens: Token[]): string[] {
  const found: string[] = [];
  for (let place = 0; place < tokens.length; place += 1) {
    if (tokens[place]?.word !== "(" || !/^(select|with)$/.test(tokens[place + 1]?.word ?? "")) continue;
    const end = closing(tokens, place);
    const query = textOf(tokens.slice(place, end + 1));
    if (tokens[place - 1]?.word === "exists") found.push(`EXISTS ${query}`);
    // After `(a, b) =` it has several columns.
    else
      found.push(tokens[place - 2]?.word === ")" ? `(SELECT ROW(source.*) FROM ${query} AS source)` : query);
    place = end;
  }
  return found;
}

/** One write's tokens, from its first keyword on. */
class Clauses {
  readonly tokens: Token[];
  readonly #depth: number;

  constructor(tokens: Token[]) {
    this.tokens = tokens;
    this.#depth = tokens[0]?.depth ?? 0;
  }

  /** Where a clause starts, or else the end. A keyword is a name after AS, and part of an operator after DISTINCT. */
  find(words: RegExp, start = 0): number {
    const { tokens } = this;
    return seek(tokens, start, ({ word, depth }, place) => {
      if (depth !== this.#depth || /^(as|distinct)$/.test(tokens[place - 1]?.word ?? "")) return false;
      return word !== "" && words.test(`${word} ${tokens[place + 1]?.word} ${tokens[place + 2]?.word}`);
    });
  }

  text(start: number, end?: number): string {
    return textOf(this.tokens.slice(start, end));
  }
}

/** What an INSERT reads. `nameEnd` is the place after its table's name. */
function sourceOf(clauses: Clauses, statement: WriteStatement, nameEnd: number): string {
  const { tokens } = clauses;
  let start = nameEnd + (statement.relation.alias ? 2 : 0);
  if (statement.cols) start = closing(tokens, start) + 1;
  if (tokens[start]?.word === "overriding") start += 3;
  const end = clauses.find(/^(on conflict|returning) /, start);
  const select = as("SelectStmt", statement.selectStmt);
  if (!select || (select.valuesLists && !select.withClause))
    return `SELECT ${subqueriesIn(tokens.slice(start, end)).join(", ")}`;
  const query = clauses.text(start, end);
  return statement.withClause && select.withClause ? `SELECT * FROM (${query}) AS source` : query;
}

function mergedRows(clauses: Clauses, statement: WriteStatement, nameEnd: number): string {
  const using = clauses.find(/^using /, nameEnd);
  const when = clauses.find(/^when (not )?matched /, using);
  const matches = findAll("MergeWhenClause", statement.mergeWhenClauses).map(({ matchKind }) => matchKind);
  const keepsSource = Number(matches.includes("MERGE_WHEN_NOT_MATCHED_BY_TARGET"));
  const keepsTarget = Number(matches.includes("MERGE_WHEN_NOT_MATCHED_BY_SOURCE"));
  const join = ["INNER", "RIGHT", "LEFT", "FULL"][keepsSource + 2 * keepsTarget];
  return `${clauses.text(2, using)} ${join} JOIN ${clauses.text(using + 1, when)}`;
}

function selectFor(
  clauses: Clauses,
  { kind, statement }: WriteNode,
  nameEnd: number,
  isTable: boolean,
): string {
  const { tokens } = clauses;
  const { alias, relname = "", schemaname } = statement.relation;
  const target = identifier(alias?.aliasname ?? relname).text;
  const returning = clauses.find(/^returning /, nameEnd);
  tokens.slice(returning).forEach((token, offset) => {
    if (/^(old|new)$/.test(token.word) && tokens[returning + offset + 1]?.word === ".") token.text = target;
  });
  // Only a WITH query's result is read by anything.
  const returned = tokens[0]?.depth === 0 ? "" : clauses.text(returning + 1);
  const columns = returned || `${target}.${isTable ? "ctid" : "*"}`;
  if (kind === "InsertStmt") {
    const source = sourceOf(clauses, statement, nameEnd);
    const type = identifier(...(schemaname ? [schemaname] : []), relname).text;
    return returned
      ? `SELECT ${returned} FROM (SELECT (NULL::${type}).* FROM (${source}) AS source) AS ${target}`
      : source;
  }
  if (kind === "MergeStmt") return `SELECT ${columns} FROM ${mergedRows(clauses, statement, nameEnd)}`;
  const where = Math.min(clauses.find(/^where /, nameEnd), returning);
  const others = Math.min(clauses.find(kind === "UpdateStmt" ? /^from / : /^using /, nameEnd), where);
  const set = kind === "UpdateStmt" ? clauses.find(/^set /, nameEnd) : others;
  const tables = [clauses.text(kind === "UpdateStmt" ? 1 : 2, set), clauses.text(others + 1, where)];
  const subqueries = subqueriesIn(tokens.slice(set, others));
  const condition = as("CurrentOfExpr", statement.whereClause)
    ? "WHERE false"
    : clauses.text(where, returning);
  return `SELECT ${[columns, ...subqueries].join(", ")} FROM ${tables.filter(Boolean).join(", ")} ${condition}`;
}

/** A WITH query that only reads is not planned unless something reads it. Answers with what reads each that wrote. */
function readersOf(tree: Node | undefined): string[] {
  const read = new Set<string | undefined>();
  walk(tree, (key, value) => {
    if (key === "RangeVar") read.add((value as RangeVar).relname);
    return key !== "returningClause" && key !== "onConflictClause";
  });
  return findAll("CommonTableExpr", tree)
    .filter(({ ctename, ctequery }) => !as("SelectStmt", ctequery) && !read.has(ctename))
    .map(({ ctename = "" }) => `(SELECT count(*) FROM ${identifier(ctename).text})`);
}

/** The place of the statement that follows the outermost WITH. */
function mainStart(tokens: Token[]): number {
  let place = 0;
  do {
    const body = seek(tokens, place, ({ word, depth }) => depth === 0 && word === "as");
    const open = seek(tokens, body, ({ word }) => word === "(");
    place = closing(tokens, open) + 1;
  } while (tokens[place]?.word === ",");
  return seek(tokens, place, ({ word }) =>
    /^(select|insert|update|delete|merge|values|table|\()$/.test(word),
  );
}

/** Changes the tokens in place, and answers with the text. `isTable` is false for a view, which has no `ctid`. */
export function asSelect(
  { trees, tokens, placeOf }: Parsed,
  isTable: (relation: RangeVar) => boolean,
): string {
  const readers = readersOf(trees[0]);
  const main = readers.length > 0 ? mainStart(tokens) : 0;
  for (const node of writeNodesOf(trees)) {
    const { relation } = node.statement;
    const name = placeOf(relation.location);
    let start = name - 1;
    while (start > 0 && !/^(insert|update|delete|merge)$/.test(tokens[start]?.word ?? "")) start -= 1;
    const depth = tokens[start]?.depth ?? 0;
    const end = seek(tokens, start, (token) => token.depth < depth);
    const nameEnd = name - start + (relation.catalogname ? 5 : relation.schemaname ? 3 : 1);
    replace(
      tokens,
      start,
      end,
      selectFor(new Clauses(tokens.slice(start, end)), node, nameEnd, isTable(relation)),
    );
    // A write is never folded into the query that reads it.
    if (depth > 0 && tokens[start - 2]?.word === "as")
      replace(tokens, start - 2, start - 1, "AS MATERIALIZED");
  }
  if (readers.length === 0) return textOf(tokens);
  return `${textOf(tokens.slice(0, main))} SELECT ${readers.join(", ")}, * FROM (${textOf(tokens.slice(main))}) AS main`;
}
