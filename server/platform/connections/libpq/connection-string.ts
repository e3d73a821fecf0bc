import { Problem } from "../../model/problem.ts";

/** libpq's keywords and their values, exactly as the text gives them. */
export type ConnectionParameters = Map<string, string>;

// Errors never quote the text or a value from it: a slip in the syntax can put the password anywhere.
function malformed(cause: string): Problem {
  return new Problem("invalid", `The connection string ${cause}.`, {
    fix: "Write postgres://USER@HOST:PORT/DATABASE, or host=HOST port=PORT dbname=DATABASE user=USER.",
  });
}

/** A space after a backslash belongs to the last value. */
function trim(text: string): string {
  const trimmed = text.trim();
  const endsInEscape = trimmed.replaceAll("\\\\", "").endsWith("\\");
  return endsInEscape ? text.trimStart().slice(0, trimmed.length + 1) : trimmed;
}

/** Removes what comes along when a string is copied from a shell or a .env file. */
function unwrap(pasted: string): string {
  const text = trim(pasted)
    .replace(/^psql\s+(-d\s+|--dbname[=\s]\s*)?/, "")
    // Only before a connection string: the value in PGPASSWORD='…' must not pass for a database's name.
    .replace(
      /^(export\s+)?[A-Z][A-Z0-9_]*\s*=\s*(?=["']?(jdbc:|postgres[\w+]*:\/\/|(host|hostaddr|port|service|dbname|user|sslmode)\s*=))/,
      "",
    );
  if (/^-|^([A-Z_]+=\S+\s+)+psql\s/.test(text)) throw malformed("is a command with psql's options");
  return trim(/^(["'])(.*)\1$/s.exec(text)?.[2] ?? text);
}

function decode(part: string): string {
  // As in libpq 18. What follows a space is most often a comment or psql's options, and no part of a name.
  const text = part.replace(/^ +| +$/g, "");
  if (/[ \r\n]/.test(text)) throw malformed("has a space or a line break inside it (write a space as %20)");
  try {
    if (!text.includes("%00")) return decodeURIComponent(text);
  } catch {}
  throw malformed("has a % that is not followed by a character's code in UTF-8 (write % itself as %25)");
}

function store(parameters: ConnectionParameters, keyword: string, value: string): void {
  if (keyword === "requiressl") parameters.set("sslmode", value.startsWith("1") ? "require" : "prefer");
  else parameters.set(keyword, value);
}

// libpq gives # no meaning, and takes all before the first @ as the login unless a / comes sooner.
const URI =
  /^(?<jdbc>jdbc:)?postgres(?:ql)?(?:\+\w+)?:\/\/(?:(?<user>[^@/:]*)(?::(?<password>[^@/]*))?@)?(?<hosts>[^/?]*)(?:\/(?<dbname>[^?]*))?(?:\?(?<query>.*))?$/s;
const HOST = /^(?:\[(?<bracketed>[^\]]+)\]|(?<plain>[^:[]*))(?::(?<port>.*))?$/s;

function parseUri(parts: Record<string, string | undefined>): ConnectionParameters {
  if (parts.hosts?.includes("@")) throw malformed("has a second @ (write @ in a password as %40)");
  // What would pass for the port and the database is then a password, which errors would go on to show.
  if (parts.user === undefined && parts.hosts?.includes(":") && /@.*[/:]/s.test(parts.dbname ?? ""))
    throw malformed("has an @ after a / (write / in a password as %2F)");
  const hosts = (parts.hosts ?? "").split(",").map((host) => {
    const groups = HOST.exec(host)?.groups;
    if (!groups) throw malformed("has an unclosed [ in its host");
    return groups;
  });
  const named = {
    user: parts.user,
    password: parts.password,
    host: hosts.map(({ bracketed, plain }) => bracketed ?? plain).join(","),
    port: hosts.map(({ port }) => port ?? "").join(","),
    dbname: parts.dbname,
  };
  const parameters: ConnectionParameters = new Map();
  for (const [keyword, value] of Object.entries(named)) if (value) parameters.set(keyword, decode(value));
  for (const pair of parts.query ? parts.query.replace(/&$/, "").split("&") : []) {
    const [keyword = "", value, extra] = pair.split("=");
    if (value === undefined || extra !== undefined) throw malformed("has a parameter that is not NAME=VALUE");
    if (keyword !== "ssl" || value !== "true") store(parameters, decode(keyword), decode(value));
    // In JDBC, sslmode overrides ssl=true, whichever comes first.
    else if (!(parts.jdbc && parameters.has("sslmode"))) parameters.set("sslmode", "require");
  }
  return parameters;
}

function parseKeywords(text: string): ConnectionParameters {
  const pair =
    /[ \t-\r]*([^= \t-\r]+)[ \t-\r]*=[ \t-\r]*(?:'((?:[^'\\]|\\.)*)'|(?![' \t-\r])((?:[^ \t-\r\\]|\\.)*)\\?)/sy;
  const parameters: ConnectionParameters = new Map();
  while (pair.lastIndex < text.length) {
    const match = pair.exec(text);
    if (!match)
      throw malformed("has a word without =, or an unclosed quote (put a value with spaces in '…')");
    store(parameters, match[1] ?? "", (match[2] ?? match[3] ?? "").replace(/\\(.)/gs, "$1"));
  }
  return parameters;
}

/** Reads a URI, keyword pairs, a database's name or nothing. It looks at neither the environment nor the disk. */
export function parseConnectionString(pasted: string): ConnectionParameters {
  const text = unwrap(pasted);
  if (text === "") return new Map();
  const uri = URI.exec(text)?.groups;
  if (uri) return parseUri(uri);
  if (/^[^=]*(:\/|@)/.test(text)) throw malformed("does not start with postgres:// or postgresql://");
  return text.includes("=") ? parseKeywords(text) : new Map([["dbname", text]]);
}
