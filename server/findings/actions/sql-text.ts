// Pieces of the statements that findings advise.

/** On one line, whatever the text holds, and right under either setting of standard_conforming_strings. */
export function literal(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  const escaped = quoted.replace(/[\\\n\r]/g, (character) => JSON.stringify(character).slice(1, -1));
  return escaped === quoted ? quoted : `E${escaped}`;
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
