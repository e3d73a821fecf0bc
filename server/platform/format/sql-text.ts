// Respells characters inside SQL text, by the rules of the token that each stands in.

/** A comment, an E'' string, a plain string, or a quoted name. Dollar quotes hold code here, and are read as such. */
const TOKEN =
  /--[^\n]*|\/\*[\s\S]*?\*\/|(?<![\w$])[Ee]'(?:[^'\\]|\\[\s\S]|'')*'|'(?:[^']|'')*'|(?:(?<![\w$])[Uu]&)?"(?:[^"]|"")*"|[\w$\P{ASCII}]+/gu;

export interface Respelling {
  /** Matches one character to respell. It needs the `g` flag. */
  characters: RegExp;
  /** The escape inside U&"…". */
  inName(character: string): string;
  /** The escape inside E'…', and in comments. */
  inString(character: string): string;
}

function respellToken(token: string, { characters, inName, inString }: Respelling): string {
  if (token.search(characters) < 0) return token;
  const withEscapes = token.replaceAll("\\", "\\\\");
  if (/^(--|\/\*|[Ee]')/.test(token)) return token.replace(characters, inString);
  if (token.startsWith("'")) return `E${withEscapes.replace(characters, inString)}`;
  if (/^[Uu]&"/.test(token)) return token.replace(characters, inName);
  return `U&${(token.startsWith('"') ? withEscapes : `"${token}"`).replace(characters, inName)}`;
}

/** What lies between the tokens, such as the newline after a statement, stays as it is. */
export function respell(sql: string, respelling: Respelling): string {
  return sql.replace(TOKEN, (token) => respellToken(token, respelling));
}

/**
 * SQL has no way to write a name whose bytes have no UTF-8 form. It is shown as U&"caf\xe9", which the server
 * refuses as a syntax error, so that it can never reach another object.
 */
export function hasUnwritableName(sql: string): boolean {
  const isUnwritable = (token: string): boolean =>
    // A string can hold a name, for a cast to regclass.
    token.startsWith("E'")
      ? hasUnwritableName(token.slice(2, -1).replaceAll("\\\\", "\\"))
      : token.startsWith('U&"') && token.replaceAll("\\\\", "").includes("\\x");
  return sql.includes("\\x") && (sql.match(TOKEN) ?? []).some(isUnwritable);
}

export const UNWRITABLE_NAME =
  "A name here has bytes with no UTF-8 form, so Leafwatch cannot write a statement for it. Rename the object from a session whose client_encoding is the database's own.";
