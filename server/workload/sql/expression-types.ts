import type { Alias, Node, SelectStmt } from "libpg-query";
import { identifier } from "../../platform/connections/sql.ts";
import { as, findAll, lastNameOf, namesOf } from "./tree.ts";

// A rough reading of an expression's type, which ignores scopes. The server has the last word.

/** A column's type as `typeName` writes it. `table` is the name or alias that qualifies it, if any does. */
export type ColumnTypes = (table: string | undefined, column: string) => string | undefined;

/** A parameter that gives an expression its type. It is an array if the expression is one of its elements. */
export interface Slot {
  number: number;
  isArray: boolean;
}

/** What each row may give a subquery's column. */
export interface OutputColumn {
  name: string;
  values: Node[];
}

const PLAIN_TYPES = /^(int[248]|numeric|text|bool|uuid|jsonb?|date|timestamp|timestamptz|interval)$/;
const KEEPS_TYPE = /^(min|max|sum|avg|abs)$/;
const RESULT_TYPES = new Map([
  ["now", "timestamptz"],
  ["count", "int8"],
  ["make_interval", "interval"],
]);
/** Columns can refer to each other in a circle, since scopes are ignored. */
const MOST_REFERENCES = 200;

export function typeName(names: string[], isArray: boolean): string {
  const [first = "", ...rest] = names[0] === "pg_catalog" ? names.slice(1) : names;
  const name = rest.length === 0 && PLAIN_TYPES.test(first) ? first : identifier(first, ...rest).text;
  return isArray ? `${name}[]` : name;
}

export function outputsOf(select: SelectStmt | undefined): OutputColumn[] {
  const rows = select?.valuesLists?.map((row) => as("List", row)?.items ?? []);
  if (rows)
    return (rows[0] ?? []).map((_, at) => ({
      name: `column${at + 1}`,
      values: rows.flatMap((row) => row[at] ?? []),
    }));
  if (select?.larg) {
    const right = outputsOf(select.rarg);
    return outputsOf(select.larg).map(({ name, values }, at) => ({
      name,
      values: [...values, ...(right[at]?.values ?? [])],
    }));
  }
  return (select?.targetList ?? []).map((target) => {
    const { name, val } = as("ResTarget", target) ?? {};
    return { name: name ?? lastNameOf(as("ColumnRef", val)?.fields), values: val ? [val] : [] };
  });
}

/** The expressions whose common type is the node's own. */
export function branchesOf(node: Node): Node[] | undefined {
  const [choice, call, link] = [as("CaseExpr", node), as("FuncCall", node), as("SubLink", node)];
  if (choice)
    return [...(choice.args ?? []).map((arm) => as("CaseWhen", arm)?.result), choice.defresult].flatMap(
      (arm) => arm ?? [],
    );
  if (call) return KEEPS_TYPE.test(lastNameOf(call.funcname)) ? call.args : undefined;
  if (link?.subLinkType === "EXPR_SUBLINK") return outputsOf(as("SelectStmt", link.subselect))[0]?.values;
  return (as("CoalesceExpr", node) ?? as("MinMaxExpr", node))?.args;
}

export class ExpressionTypes {
  readonly #columnTypes: ColumnTypes;
  /** The columns of subqueries, WITH queries and functions in FROM, by name. */
  readonly #derived = new Map<string, { table: string | undefined; values: Node[] }[]>();
  readonly #ctesByAlias = new Map<string | undefined, string | undefined>();
  #referencesLeft = 0;

  constructor(tree: unknown, columnTypes: ColumnTypes) {
    this.#columnTypes = columnTypes;
    for (const { alias, subquery } of findAll("RangeSubselect", tree))
      this.#derive(alias, outputsOf(as("SelectStmt", subquery)));
    for (const { ctename, aliascolnames, ctequery } of findAll("CommonTableExpr", tree)) {
      const select = as("SelectStmt", ctequery);
      const isRecursive = findAll("RangeVar", select?.rarg).some(({ relname }) => relname === ctename);
      this.#derive(
        { aliasname: ctename, colnames: aliascolnames },
        outputsOf(isRecursive ? select?.larg : select),
      );
    }
    for (const { alias, functions } of findAll("RangeFunction", tree)) {
      const call = as("FuncCall", as("List", functions?.[0])?.items?.[0]);
      if (lastNameOf(call?.funcname) !== "unnest") continue;
      const name = alias?.aliasname ?? "unnest";
      this.#derive(
        alias,
        (call?.args ?? []).map((array) => ({ name, values: [{ FuncCall: { ...call, args: [array] } }] })),
      );
    }
    for (const { alias, relname } of findAll("RangeVar", tree))
      this.#ctesByAlias.set(alias?.aliasname, relname);
  }

  #derive(alias: Alias | undefined, columns: OutputColumn[]): void {
    const names = namesOf(alias?.colnames);
    for (const [at, column] of columns.entries()) {
      const name = names[at] ?? column.name;
      this.#derived.set(name, [
        ...(this.#derived.get(name) ?? []),
        { table: alias?.aliasname, values: column.values },
      ]);
    }
  }

  /** A table's column gives its type, and a subquery's gives its expressions. */
  #follow(node: Node): string | Node[] | undefined {
    const [column, table] = namesOf(as("ColumnRef", node)?.fields).reverse();
    if (column === undefined) return branchesOf(node);
    if (this.#referencesLeft-- <= 0) return undefined;
    const tables = [table, this.#ctesByAlias.get(table)];
    const derived = this.#derived
      .get(column)
      ?.find((one) => table === undefined || tables.includes(one.table));
    return this.#columnTypes(table, column) ?? derived?.values;
  }

  #slots(node: Node): Slot[] | null {
    const [parameter, call] = [as("ParamRef", node), as("FuncCall", node)];
    if (parameter) return [{ number: parameter.number ?? 0, isArray: false }];
    const array = lastNameOf(call?.funcname) === "unnest" ? call?.args?.[0] : undefined;
    if (as("ParamRef", array)) return [{ number: as("ParamRef", array)?.number ?? 0, isArray: true }];
    const parts = as("A_ArrayExpr", array)?.elements ?? this.#follow(node);
    if (typeof parts !== "object") return null;
    const slots = parts.map((part) => this.#slots(part));
    return slots.includes(null) ? null : slots.flatMap((some) => some ?? []);
  }

  #type(node: Node | undefined): string | undefined {
    if (!node) return undefined;
    const [cast, clock, operation] = [
      as("TypeCast", node)?.typeName,
      as("SQLValueFunction", node),
      as("A_Expr", node),
    ];
    if (cast) return typeName(namesOf(cast.names), cast.arrayBounds !== undefined);
    if (clock)
      return clock.op === "SVFOP_CURRENT_DATE"
        ? "date"
        : /TIMESTAMP/.test(clock.op ?? "")
          ? "timestamptz"
          : undefined;
    if (operation) {
      const [operator, left, right] = [
        lastNameOf(operation.name),
        this.#type(operation.lexpr),
        this.#type(operation.rexpr),
      ];
      if (operator === "*" && right === "interval") return right;
      // Two times are an interval apart.
      return /^[-+*/]$/.test(operator) && !/^(date|timestamp)/.test(right ?? "") ? left : undefined;
    }
    const parts = this.#follow(node) ?? RESULT_TYPES.get(lastNameOf(as("FuncCall", node)?.funcname));
    if (typeof parts !== "object") return parts;
    for (const part of parts) {
      const type = this.#type(part);
      if (type) return type;
    }
    return undefined;
  }

  /** The parameters that alone decide the expression's type, as in `CASE WHEN a THEN $1 ELSE $2 END`. Else null. */
  slotsOf(node: Node | undefined): Slot[] | null {
    this.#referencesLeft = MOST_REFERENCES;
    return node ? this.#slots(node) : null;
  }

  typeOf(node: Node | undefined): string | undefined {
    this.#referencesLeft = MOST_REFERENCES;
    return this.#type(node);
  }
}
