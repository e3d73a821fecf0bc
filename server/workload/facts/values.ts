import type { A_Const, Node } from "libpg-query";
import { literal } from "../../findings/actions/sql-text.ts";
import { lastNameOf, namesOf } from "../sql/tree.ts";
import type { DatabaseFacts, TableFacts, Test, Value, ValueType } from "./model.ts";
import { contentsOf } from "./syntax.ts";

// Reads an expression on one table as something that an index could hold.

function builtIn(name: string, fixedBytes: number | null, isSortable = true): ValueType {
  const deduplicates = isSortable && name !== "numeric" && name !== "float8";
  const alignmentBytes = fixedBytes ?? 4;
  return {
    name,
    fixedBytes,
    alignmentBytes,
    isSortable,
    deduplicates,
    isText: name === "text",
    isArray: false,
  };
}

const TEXT = builtIn("text", null);
const DATE = builtIn("date", 4);
const TIMESTAMP = builtIn("timestamp", 8);
const TSVECTOR = builtIn("tsvector", null, false);
/** A field of a document is often cast to one of these. */
const READ_FROM_TEXT = [
  builtIn("int4", 4),
  builtIn("int8", 8),
  builtIn("float8", 8),
  builtIn("numeric", null),
  builtIn("bool", 1),
];
/** Of an existing index's expression that is not understood. */
const UNKNOWN = builtIn("unknown", null, false);

interface Operation {
  /** Of its first argument that reads a column. With any other it is not immutable, or is another function. */
  takes: string[];
  /** Null if that is the argument's type. */
  gives: ValueType | null;
  /** Its results are about as many and as wide as the column's values. */
  keepsStatistics?: boolean;
}

const TEXTS = ["text", "varchar"];
const JSONS = ["json", "jsonb"];
const ON_TEXT: Operation = { takes: TEXTS, gives: TEXT, keepsStatistics: true };

/** Built-in functions and operators that are immutable, and that raise no error whatever a row holds. */
const OPERATIONS = new Map<string, Operation>([
  ...["lower", "upper", "btrim", "ltrim", "rtrim", "reverse"].map((name) => [name, ON_TEXT] as const),
  ["md5", { takes: [...TEXTS, "bytea"], gives: TEXT }],
  ["left", { takes: TEXTS, gives: TEXT }],
  ["right", { takes: TEXTS, gives: TEXT }],
  ["length", { takes: TEXTS, gives: builtIn("int4", 4) }],
  ["char_length", { takes: TEXTS, gives: builtIn("int4", 4) }],
  ["date", { takes: ["timestamp"], gives: DATE }],
  ["date_trunc", { takes: ["timestamp"], gives: TIMESTAMP }],
  ["timezone", { takes: ["timestamptz"], gives: TIMESTAMP }],
  ["to_tsvector", { takes: [...TEXTS, ...JSONS], gives: TSVECTOR }],
  ["setweight", { takes: ["tsvector"], gives: TSVECTOR }],
  ["||", { takes: [...TEXTS, "tsvector"], gives: null }],
  ["->", { takes: JSONS, gives: null }],
  ["#>", { takes: JSONS, gives: null }],
  ["->>", { takes: JSONS, gives: TEXT }],
  ["#>>", { takes: JSONS, gives: TEXT }],
]);

/** In place of a constant. It is the whole shape of an expression that has one, and is not understood. */
export const HIDDEN = "?";

export type ValueContext = Pick<DatabaseFacts, "textSearch" | "immutableFunctions">;

interface Term extends Pick<Value, "sql" | "shape"> {
  /** Null for a constant. */
  type: ValueType | null;
  /** The column that it is, or whose statistics it keeps. */
  like?: Value;
  isHidden?: boolean;
  isAssumed?: boolean;
  /** A part of it that could raise an error. */
  mayFail?: string;
}

const HIDDEN_TERM: Term = { sql: HIDDEN, shape: HIDDEN, type: null, isHidden: true };

function combined(parts: Term[], write: (texts: string[]) => string, type: ValueType): Term {
  return {
    sql: write(parts.map(({ sql }) => sql)),
    shape: write(parts.map(({ shape }) => shape)),
    type,
    isHidden: parts.some(({ isHidden }) => isHidden),
    isAssumed: parts.some(({ isAssumed }) => isAssumed),
    mayFail: parts.find(({ mayFail }) => mayFail)?.mayFail,
  };
}

/** It comes from the definition of an index or a view, since a statement's own are parameters. */
function constantTerm({ sval, ival }: A_Const): Term {
  if (!sval && !ival) return HIDDEN_TERM;
  return { sql: sval ? literal(sval.sval ?? "") : String(ival?.ival ?? 0), shape: HIDDEN, type: null };
}

class TermReader {
  readonly #table: TableFacts;
  readonly #context: ValueContext;

  constructor(table: TableFacts, context: ValueContext) {
    this.#table = table;
    this.#context = context;
  }

  /** `guess` is what a hidden constant in this place is taken to be. */
  read(node: Node | undefined, guess?: string): Term | null {
    if (!node) return null;
    if ("ColumnRef" in node) {
      const column = this.#table.columns.get(lastNameOf(node.ColumnRef.fields));
      return column ? { sql: column.sql, shape: column.sql, type: column.type, like: column } : null;
    }
    if ("A_Const" in node) return constantTerm(node.A_Const);
    if ("ParamRef" in node)
      return guess ? { sql: guess, shape: HIDDEN, type: null, isAssumed: true } : HIDDEN_TERM;
    if ("TypeCast" in node) {
      const { arg, typeName } = node.TypeCast;
      return this.#cast(this.read(arg, guess), lastNameOf(typeName?.names), Boolean(typeName?.typmods));
    }
    if ("CoalesceExpr" in node) {
      const parts = this.#all(node.CoalesceExpr.args ?? [], guess && "''");
      const first = parts?.find(({ type }) => type);
      if (!parts || !first?.type) return null;
      return combined(parts, (texts) => `COALESCE(${texts.join(", ")})`, first.type);
    }
    if ("FuncCall" in node) return this.#call(namesOf(node.FuncCall.funcname), node.FuncCall.args ?? []);
    if (!("A_Expr" in node) || node.A_Expr.kind !== "AEXPR_OP") return null;
    const { name, lexpr, rexpr } = node.A_Expr;
    const operator = namesOf(name).join(".");
    const parts = lexpr && rexpr && this.#all([lexpr, rexpr], operator === "||" ? guess : undefined);
    // Joining text to any other type goes through an output function, which is not immutable.
    if (!parts || parts.some(({ type }) => type && !OPERATIONS.get(operator)?.takes.includes(type.name)))
      return null;
    return this.#apply(operator, parts, (texts) => `(${texts.join(` ${operator} `)})`);
  }

  #all(nodes: Node[], guess?: string): Term[] | null {
    const parts = nodes.map((node) => this.read(node, guess));
    return parts.every((part) => part !== null) ? parts : null;
  }

  #cast(term: Term | null, to: string, hasModifier: boolean): Term | null {
    if (!term || hasModifier) return null;
    const from = term.type?.name;
    // A constant takes its type from its place. The rest change nothing, as from a domain or `varchar`.
    if (!from || from === to || (from === "varchar" && to === "text") || (from === "cidr" && to === "inet"))
      return term;
    if (from === "timestamp" && to === "date") return combined([term], ([text]) => `date(${text})`, DATE);
    const type = from === "text" && !term.like ? READ_FROM_TEXT.find(({ name }) => name === to) : null;
    return type
      ? { ...combined([term], ([text]) => `(${text}::${to})`, type), mayFail: `the cast to ${to}` }
      : null;
  }

  #call(names: string[], nodes: Node[]): Term | null {
    const name = names.at(-1) ?? "";
    const isBuiltIn = OPERATIONS.has(name) && (names[0] === "pg_catalog" || names.length === 1);
    const write = (texts: string[]): string => `${name}(${texts.join(", ")})`;
    if (isBuiltIn && name === "to_tsvector") {
      // With one argument it depends on a setting. Between the columns of a document, any separator is a space.
      const parts = [this.read(nodes[0], this.#context.textSearch.configuration), this.read(nodes[1], "' '")];
      return parts.every((part) => part !== null) && !parts[0]?.type ? this.#apply(name, parts, write) : null;
    }
    const parts = this.#all(nodes);
    if (!parts || isBuiltIn) return parts && this.#apply(name, parts, write);
    const type = this.#context.immutableFunctions.get(name);
    return type ? { ...combined(parts, write, type), mayFail: name } : null;
  }

  #apply(name: string, parts: Term[], write: (texts: string[]) => string): Term | null {
    const operation = OPERATIONS.get(name);
    const first = parts.find(({ type }) => type);
    if (!operation || !first?.type || !operation.takes.includes(first.type.name)) return null;
    const term = combined(parts, write, operation.gives ?? first.type);
    return operation.keepsStatistics ? { ...term, like: first.like } : term;
  }
}

function assumptionOf({ sql }: Term, { textSearch }: ValueContext): string {
  const source = textSearch.isDefault ? "the server's default" : "the one that this database uses elsewhere";
  const configuration = textSearch.configuration ? `The text search configuration is ${source}. ` : "";
  return `pg_stat_statements hides the constants in ${sql}, so they were assumed. ${configuration}The index is used only if the statements have exactly this expression.`;
}

function toCompleteOf({ sql, isHidden, mayFail }: Term): string | null {
  const sentences = [
    isHidden &&
      `pg_stat_statements hides the constants in ${sql}. Replace each ${HIDDEN} with the one in your statement.`,
    mayFail &&
      `Check that ${mayFail} raises no error for any value, or the index would make writes of that value fail.`,
  ];
  return sentences.filter(Boolean).join(" ") || null;
}

function remember(table: TableFacts, node: Node | null, value: Partial<Value> & { sql: string }): Value {
  const columns = [...new Set((node ? contentsOf(node).references : []).map(({ column }) => column))];
  const whole: Value = {
    ...{ shape: value.sql, column: null, columns, type: UNKNOWN, isNullable: true, mostBytes: null },
    ...{ statistics: null, assumption: null, toComplete: null, ...value },
  };
  table.expressions.set(whole.sql, whole);
  return whole;
}

/** Null if no index could hold it, or it is not known to be immutable. All of its columns must be the table's. */
export function readValue(node: Node, table: TableFacts, context: ValueContext): Value | null {
  const term = new TermReader(table, context).read(node);
  if (!term?.type) return null;
  const { sql, shape, type, like } = term;
  const known = like?.sql === sql ? like : table.expressions.get(sql);
  if (known) return known;
  return remember(table, node, {
    ...{ sql, shape, type, isNullable: like?.isNullable ?? true },
    mostBytes: type.fixedBytes ?? like?.mostBytes ?? (sql.startsWith("md5(") ? 33 : null),
    statistics: like?.statistics ?? null,
    assumption: term.isAssumed ? assumptionOf(term, context) : null,
    toComplete: toCompleteOf(term),
  });
}

/** For an existing index's expression that `readValue` does not take. */
export function opaqueValue(sql: string, node: Node | null, table: TableFacts): Value {
  const shape = node && contentsOf(node).hasConstant ? HIDDEN : sql;
  return table.expressions.get(sql) ?? remember(table, node, { sql, shape });
}

/** IS TRUE is left out: an index whose predicate is the bare column does not serve it on every version. */
export function readTest(node: Node, toValue: (node: Node) => Value | null): Test | null {
  const tested = (operand: Node | undefined, is: Test["is"]): Test | null => {
    const value = operand && toValue(operand);
    return value && (is.endsWith("null") || value.type.name === "bool") ? { value, is } : null;
  };
  if ("NullTest" in node)
    return tested(node.NullTest.arg, node.NullTest.nulltesttype === "IS_NULL" ? "null" : "not null");
  if ("BoolExpr" in node)
    return node.BoolExpr.boolop === "NOT_EXPR" ? tested(node.BoolExpr.args?.[0], "false") : null;
  if ("ColumnRef" in node) return tested(node, "true");
  // An index's predicate and an index condition spell a boolean out.
  if (!("A_Expr" in node) || lastNameOf(node.A_Expr.name) !== "=") return null;
  const { lexpr, rexpr } = node.A_Expr;
  const flag = rexpr && "A_Const" in rexpr ? rexpr.A_Const.boolval : undefined;
  return flag ? tested(lexpr, flag.boolval ? "true" : "false") : null;
}
