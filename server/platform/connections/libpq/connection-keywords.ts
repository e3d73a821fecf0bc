import { Problem } from "../../model/problem.ts";
import type { ConnectionParameters } from "./connection-string.ts";

const HONOURED = [
  ...["host", "hostaddr", "port", "dbname", "user", "password", "target_session_attrs"],
  ...["sslmode", "sslnegotiation", "channel_binding", "connect_timeout", "options"],
];

/** They name a file, or go with one. Only the command line may read files. */
export const FILE_KEYWORDS = new Map([
  ["sslrootcert", "paste the file's PEM text as the CA certificate"],
  ["sslcrl", "paste the file's PEM text after the CA certificate"],
  ["sslcert", "paste the file's PEM text as the client certificate"],
  ["sslkey", "paste the file's PEM text as the client key"],
  ["sslpassword", "paste the client key's PEM text without encryption"],
  ["passfile", "give the password itself"],
  ["service", "give that service's settings"],
]);

/** They change neither where we connect nor how safely. */
const IGNORED = [
  ...["application_name", "fallback_application_name", "client_encoding"],
  ...["keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout"],
  ...["sslcompression", "sslkeylogfile", "krbsrvname", "gsslib", "gssdelegation", "max_protocol_version"],
  // Keywords of Prisma, JDBC and node-postgres.
  ...["schema", "connection_limit", "pool_timeout", "socket_timeout", "statement_cache_size", "pgbouncer"],
  ...["currentSchema", "ApplicationName", "connectTimeout", "socketTimeout", "loginTimeout", "tcpKeepAlive"],
  ...["prepareThreshold", "reWriteBatchedInserts", "uselibpqcompat"],
];

/** To pass over these would be less safe than asked, so only values that ask for nothing more are taken. */
const UNSUPPORTED = new Map<string, string[]>([
  ["gssencmode", ["prefer", "disable"]],
  // Hosts are tried in the order given, which is one that `random` allows.
  ["load_balance_hosts", ["disable", "random"]],
  ["min_protocol_version", ["3.0"]],
  ["replication", ["0", "false", "off", "no"]],
  ["require_auth", []],
  ["requirepeer", []],
  ["ssl", ["false"]],
  ["ssl_max_protocol_version", ["TLSv1.3"]],
  ["ssl_min_protocol_version", ["TLSv1", "TLSv1.1", "TLSv1.2"]],
  ["sslcertmode", ["allow"]],
  ["sslcrldir", []],
  ["sslsni", ["1"]],
]);

export function invalid(cause: string, fix: string): Problem {
  return new Problem("invalid", cause, { fix });
}

/** Only a plain word is quoted in an error: anything else may be part of a password. */
export function quotedWord(text: string): string | null {
  return /^[A-Za-z_-]{0,30}$/.test(text) ? `"${text}"` : null;
}

/** Errors show hosts, names and paths. After `user= password=x`, the role's name is the password. */
export function refuseStraySecrets(parameters: ConnectionParameters): void {
  for (const [keyword, value] of parameters) {
    if (keyword.endsWith("password") || !/password\s*=|^(jdbc:)?postgres(ql)?:\/\//i.test(value)) continue;
    const isKnown = HONOURED.includes(keyword) || FILE_KEYWORDS.has(keyword);
    throw invalid(
      `The value of ${isKnown ? keyword : "a parameter"} holds a password or a whole connection string.`,
      "Give each keyword its own value, with spaces between the pairs. Write an empty value as ''.",
    );
  }
}

function checkKeyword(keyword: string, value: string, followsPassword: boolean): void {
  if (HONOURED.includes(keyword) || IGNORED.includes(keyword)) return;
  const instead = FILE_KEYWORDS.get(keyword);
  if (instead) {
    if (value === "" || (keyword === "sslrootcert" && value === "system")) return;
    throw invalid(
      `A registered server reads no local files, so it cannot use ${keyword}.`,
      `Leave ${keyword} out, and ${instead}.`,
    );
  }
  const harmless = UNSUPPORTED.get(keyword);
  if (harmless) {
    if (value === "" || harmless.includes(value)) return;
    throw invalid(
      `Leafwatch cannot honour ${harmless.length > 0 ? "this value of " : ""}${keyword}.`,
      `Leave it and its PG* variable out${harmless.length > 0 ? `, or use ${harmless.join(" or ")}` : ""}.`,
    );
  }
  // It may be the rest of a password that lacks its quotes.
  if (followsPassword)
    throw invalid(
      "The parameter after the password is not one that Leafwatch knows.",
      "Check its spelling. Put a password with spaces in '…', and in a URI write & as %26.",
    );
  throw invalid(
    `Leafwatch does not know the parameter ${quotedWord(keyword) ?? "with digits or signs in its name"}.`,
    "Check its spelling against libpq's keywords, or leave it out.",
  );
}

export function checkKeywords(parameters: ConnectionParameters): void {
  refuseStraySecrets(parameters);
  let previous = "";
  for (const [keyword, value] of parameters) {
    checkKeyword(keyword, value, previous.endsWith("password"));
    previous = keyword;
  }
}

/**
 * Start-up options are never sent: poolers refuse them, and each statement brings its own settings. That is
 * harmless unless they choose the role, or a server behind a hosted service's proxy.
 */
export function checkOptions(options: string, hostName: string): void {
  const rest = options
    .replace(/(?:^|\s)(?:-c\s*|--)(?!(?:role|session.authorization|cluster)=)[\w.-]+=(?:\\.|[^\s\\])*/gi, " ")
    // TLS tells the proxy the host's name, which says the same.
    .replace(/(?:endpoint|project)=([\w-]+)/, (all, id) => (hostName.startsWith(`${id}.`) ? "" : all));
  if (rest.trim() === "") return;
  throw invalid(
    "Leafwatch sends no start-up options, and these (options or PGOPTIONS) may choose the role or the server.",
    "Leave them out. Log in as the role itself, at the server's own host name.",
  );
}
