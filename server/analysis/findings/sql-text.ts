// Pieces of the statements that findings advise.

/** On one line, whatever the text holds, and right under either setting of standard_conforming_strings. */
export function literal(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  const escaped = quoted.replace(/[\\\n\r]/g, (character) => JSON.stringify(character).slice(1, -1));
  return escaped === quoted ? quoted : `E${escaped}`;
}

/** The schema and the name of `schema.name`, each still quoted. */
export function splitName(quotedName: string): [schema: string, name: string] {
  const [schema = ""] = quotedName.match(/^("[^"]*")+|^[^.]*/) ?? [];
  return [schema, quotedName.slice(schema.length + 1)];
}
