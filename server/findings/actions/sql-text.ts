import type { IndexStructure } from "../../catalog/model/structure.ts";

// Pieces of the statements that findings advise.

/** On one line, whatever the text holds, and right under either setting of standard_conforming_strings. */
export function literal(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  const escaped = quoted.replace(/[\\\n\r]/g, (character) => JSON.stringify(character).slice(1, -1));
  return escaped === quoted ? quoted : `E${escaped}`;
}

export function shellWord(text: string): string {
  return /^[\w.]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Makes plain strings that hold a backslash read the same under either setting of standard_conforming_strings. */
export function escapeBackslashes(sql: string): string {
  return sql.replace(/"[^"]*"|E?(?:'[^']*')+/g, (token) =>
    token.startsWith("'") && token.includes("\\") ? `E${token.replaceAll("\\", "\\\\")}` : token,
  );
}

/** The schema and the name of `schema.name`, each still quoted. */
export function splitName(quotedName: string): [schema: string, name: string] {
  const [schema = ""] = quotedName.match(/^("[^"]*")+|^[^.]*/) ?? [];
  return [schema, quotedName.slice(schema.length + 1)];
}

// Cuts the output of pg_get_indexdef into its clauses, so that they can be used for another name or table.
// It is the only source of an expression's SQL. What an index is and does comes from the catalog.

/** Each is empty, or starts with a space. WITH is left out, since the listing has the storage options. */
export interface Clauses {
  using: string;
  keys: string;
  include: string;
  nulls: string;
  where: string;
}

/** Blanks out what is in quotes or in parentheses. Every character keeps its place. */
function outline(text: string): string {
  let depth = 0;
  return text.replace(/"[^"]*"|'[^']*'|[()]|[^"'()]+/g, (token) => {
    if (token === ")") depth -= 1;
    const isHidden = depth > 0 || /^["']/.test(token);
    if (token === "(") depth += 1;
    return isHidden ? "_".repeat(token.length) : token;
  });
}

const CLAUSES =
  /^( USING \S+)( \(_+\))( INCLUDE \(_+\))?( NULLS NOT DISTINCT)?(?: WITH \(_+\))?( WHERE .+)?$/ds;

/** Null if there is no definition, or it was read before the index or its table was renamed. */
export function parseDefinition(
  definition: string | null,
  { quotedName, quotedTable }: IndexStructure,
): Clauses | null {
  const rest = definition?.replace(/^CREATE (UNIQUE )?INDEX /, "") ?? "";
  const start = ["ON", "ON ONLY"]
    .map((on) => `${splitName(quotedName)[1]} ${on} ${quotedTable}`)
    .find((text) => rest.startsWith(text));
  const body = start ? escapeBackslashes(rest.slice(start.length)) : "";
  const ranges = CLAUSES.exec(outline(body))?.indices;
  if (!ranges) return null;
  const clause = (at: number): string => body.slice(...(ranges[at] ?? [0, 0]));
  return { using: clause(1), keys: clause(2), include: clause(3), nulls: clause(4), where: clause(5) };
}

/** The expression of the key at this position, from 0, without its collation, operator class and order. */
export function keyExpression({ keys }: Clauses, position: number): string {
  const list = keys.slice(2, -1);
  const outlined = outline(list);
  const start = outlined
    .split(",")
    .slice(0, position)
    .reduce((length, key) => length + key.length + 1, 0);
  return list.slice(start, outlined.indexOf(")", start) + 1).trim();
}

/** The items of the clause of keys or of INCLUDE columns. */
export function listItems(clause: string): string[] {
  const list = clause.slice(clause.indexOf("(") + 1, -1);
  return [...outline(list).matchAll(/[^,]+/g)].map(({ 0: item, index }) =>
    list.slice(index, index + item.length).trim(),
  );
}

export interface KeyParts {
  /** A column or an expression. */
  value: string;
  /** Empty, or the COLLATE clause with a space before it. */
  collate: string;
  /** It names an operator class, so that is not its type's default. */
  hasOwnClass: boolean;
}

export function keyParts({ keys }: Clauses): KeyParts[] {
  return listItems(keys).map((key) => {
    const [, value = "", collate = "", rest = ""] = /^(\S+)( COLLATE \S+)?(.*)$/s.exec(outline(key)) ?? [];
    return {
      value: key.slice(0, value.length),
      collate: key.slice(value.length, value.length + collate.length),
      hasOwnClass: !/^( DESC)?( NULLS (FIRST|LAST))?$/.test(rest),
    };
  });
}
