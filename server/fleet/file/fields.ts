import { checkKeywords } from "../../platform/connections/libpq/connection-keywords.ts";
import {
  type ConnectionParameters,
  parseConnectionString,
} from "../../platform/connections/libpq/connection-string.ts";
import { invalid } from "./values.ts";

// What a column or a key may be called. Case, spaces and punctuation do not matter.

const SYNONYMS = {
  name: "server servername displayname label alias instance instancename service",
  tags: "tag",
  connection:
    "connectionstring connstring connstr conninfo connectionurl connectionuri url uri dsn databaseurl dburl jdbcurl",
  host: "hosts hostname address ip ipaddress endpoint fqdn dbhost pghost",
  port: "portnumber dbport pgport",
  database: "db dbname databasename pgdatabase",
  user: "username login dbuser pguser",
  role: "",
  password: "pass passwd pwd dbpassword pgpassword",
  sslMode: "ssl tls tlsmode pgsslmode",
  sslRootCertificate: "sslrootcert sslca cacert cafile",
  sslCertificate: "sslcert clientcert",
  sslKey: "clientkey",
  sslHostName: "",
  channelBinding: "",
  targetSessionAttrs: "",
  connectTimeoutSeconds: "connecttimeout pgconnecttimeout",
  schedule: "interval every frequency cron snapshotschedule snapshotinterval",
  timeZone: "tz",
  paused: "pause disabled",
  enabled: "active",
  include: "databases includedatabases",
  exclude: "excludedatabases",
  maxPagesPerRun: "maxpages pagesperrun",
  maxMbPerSecond: "maxmbs mbpersecond mbs",
  timeLimitSeconds: "timelimit",
  allowedHours: "hours",
  maxAgeHours: "maxage",
  fullScanHours: "",
  fullScanOnStandby: "",
  timingSchedule: "",
  timingMaxBytes: "timingmaxsize",
  recallSchedule: "",
  integritySchedule: "",
  readsStatements: "statements pgstatstatements",
  viewersSeeQueryText: "",
  advisorSchedule: "",
  advisorMaxBytes: "advisormaxsize",
  preferredForScans: "preferred",
  checksDeadRows: "deadrows",
  /** For people. */
  notes: "note comment comments description remark remarks",
  /** What `servers list` adds to the settings. */
  reported: "id cluster source lastrun lastrunat",
} as const;

export type Field = keyof typeof SYNONYMS;

export function plainName(written: string): string {
  return written.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

const FIELDS = new Map(
  (Object.keys(SYNONYMS) as Field[]).flatMap((field) =>
    [plainName(field), ...SYNONYMS[field].split(" ")].filter(Boolean).map((name) => [name, field] as const),
  ),
);

/** `siblings` are the other names in the header or mapping: beside a name, "server" is the host. */
export function fieldNamed(written: string, siblings: readonly string[] = []): Field | undefined {
  if (/^\s*(#|x[-_])/i.test(written)) return "notes";
  const name = plainName(written);
  const isOtherName = (other: string): boolean => plainName(other) !== name && fieldNamed(other) === "name";
  return name === "server" && siblings.some(isOtherName) ? "host" : FIELDS.get(name);
}

/** Anything odder than a few words may be a password that has slipped, and is not repeated. */
export function quoteName(written: string): string {
  return /^[\p{L}_][\p{L} _()/-]{0,40}$/u.test(written) ? ` "${written}"` : "";
}

/** One value of one server, before it is understood. Only YAML has lists and null. */
export interface Cell {
  field: Field;
  /** For a part of a connection that has no field of its own. */
  keyword?: string;
  value: string | string[] | null;
  line: number;
}

export interface Row {
  line: number;
  cells: Cell[];
  isService?: boolean;
  /** Whether the format's reader has reported a fault in it. */
  isDamaged?: boolean;
}

// Connection strings and services speak libpq's keywords. These turn them into cells like any other.

/** The fields that `connectionFields` judges, each with its keyword. */
export const ADDRESS_KEYWORDS = {
  host: "host",
  port: "port",
  database: "dbname",
  user: "user",
  sslMode: "sslmode",
  targetSessionAttrs: "target_session_attrs",
  channelBinding: "channel_binding",
  connectTimeoutSeconds: "connect_timeout",
} as const;

const KEYWORD_FIELDS = new Map(
  Object.entries({
    ...ADDRESS_KEYWORDS,
    password: "password",
    sslRootCertificate: "sslrootcert",
    sslCertificate: "sslcert",
    sslKey: "sslkey",
  }).map(([field, keyword]) => [keyword as string, field as Field]),
);

export function keywordCells(parameters: ConnectionParameters, line: number): Cell[] {
  // Checked in their written order, since what follows a password may be a piece of it.
  const isReadHere = (keyword: string): boolean => KEYWORD_FIELDS.has(keyword) || keyword === "passfile";
  checkKeywords(new Map([...parameters].map(([key, value]) => [key, isReadHere(key) ? "" : value])));
  return [...parameters].map(([keyword, value]) => {
    const field = KEYWORD_FIELDS.get(keyword);
    return field ? { field, value, line } : { field: "connection", keyword, value, line };
  });
}

export function connectionCells(text: string, line: number): Cell[] {
  // To libpq a bare word is a database's name. In a fleet it is more likely a misplaced host.
  if (!/[=:@]/.test(text)) throw invalid("Write postgres://USER@HOST:PORT/DATABASE, or host=HOST user=USER.");
  return keywordCells(parseConnectionString(text), line);
}
