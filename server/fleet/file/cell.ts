import { CHANNEL_BINDINGS, SESSION_TARGETS, SSL_MODES } from "../../platform/connections/model.ts";
import { errorCode } from "../../platform/model/problem.ts";
import type { Settings } from "../model/import.ts";
import type { Cell, Field } from "./fields.ts";
import {
  invalid,
  oneOf,
  orNone,
  readBoolean,
  readBytes,
  readDecimal,
  readHours,
  readPatterns,
  readSchedule,
  readSeconds,
  readWhole,
} from "./values.ts";

/** Only the command line has one: a file that came any other way must not name files of this machine. */
export type PathReader = (path: string) => Promise<string>;

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----\s*/gs;

/** A certificate is stored and shown in the clear, and its file may hold the key too. */
export function withoutKeys(pem: string): string {
  return pem.replace(PRIVATE_KEY, "");
}

/** The value is PEM text or a path. */
async function readPem(
  field: "sslRootCertificate" | "sslCertificate" | "sslKey",
  value: string,
  readPath: PathReader | null,
): Promise<string> {
  let pem = value;
  if (!value.includes("-----BEGIN ")) {
    if (!readPath) throw invalid("Give the PEM text. Only the command line reads a path.");
    pem = await readPath(value.trim()).catch((error: unknown) => {
      const cause = errorCode(error) ?? (error as Error).message;
      throw invalid(`The file cannot be read (${cause}). Paths are relative to the imported file's folder.`);
    });
  }
  if (field === "sslKey") {
    if (pem.includes("PRIVATE KEY-----") && !/ENCRYPTED\b/.test(pem)) return pem;
    throw invalid("Give a private key in PEM form, without a passphrase.");
  }
  if (pem.includes("CERTIFICATE-----")) return withoutKeys(pem);
  throw invalid("Give a certificate in PEM form.");
}

function hasUnit(text: string): boolean {
  return /[a-z]$/i.test(text);
}

/** How each setting is written, in a file or after a flag. */
export const SETTING_READERS = {
  tags: readPatterns,
  sslHostName: orNone(String),
  schedule: readSchedule,
  timeZone: String,
  paused: readBoolean,
  include: readPatterns,
  exclude: readPatterns,
  maxPagesPerRun: orNone(readWhole),
  maxMbPerSecond: orNone((text) => readDecimal(text.replace(/\s?MB\/s$/i, ""))),
  timeLimitSeconds: orNone((text) => (hasUnit(text) ? readSeconds(text) : readWhole(text))),
  allowedHours: orNone(readHours),
  maxAgeHours: (text) => (hasUnit(text) ? readSeconds(text) / 3600 : readDecimal(text)),
  fullScanHours: orNone(readHours),
  fullScanOnStandby: readBoolean,
  timingSchedule: orNone(readSchedule),
  timingMaxBytes: readBytes,
  recallSchedule: orNone(readSchedule),
  integritySchedule: orNone(readSchedule),
  readsStatements: readBoolean,
  viewersSeeQueryText: readBoolean,
  advisorSchedule: orNone(readSchedule),
  advisorMaxBytes: orNone(readBytes),
  preferredForScans: readBoolean,
  checksDeadRows: readBoolean,
} satisfies { [Name in keyof Settings]: (text: string) => Settings[Name] };

/** A name is shown everywhere, so a connection string in its place would give its password away. */
export function looksLikeConnection(text: string): boolean {
  return /:\/\/|password\s*=/i.test(text);
}

function readList(text: string, read: (item: string) => unknown): string {
  return text
    .split(",")
    .map((item) => read(item.trim()))
    .join(",");
}

function readHost(text: string): string {
  if (text.startsWith("/") || !/[\s/="']|.@|^[^:]*:[^:]*$/.test(text))
    return text.replace(/^\[(.*)\]$/, "$1");
  throw invalid(
    "Give only a host name, an address or a socket's folder. A whole string goes under connection.",
  );
}

function readPort(text: string): number {
  const port = readWhole(text);
  if (port >= 1 && port <= 65535) return port;
  throw invalid("Write a number from 1 to 65535.");
}

function readName(text: string): string {
  if (looksLikeConnection(text)) throw invalid("This is a connection string. Give a name.");
  return text;
}

/** A field that has no reader is taken exactly as written, spaces and all. */
const READERS: Partial<Record<Field, (text: string) => unknown>> = {
  name: readName,
  host: (text) => readList(text, readHost),
  // A spreadsheet may show one port as 5,432.
  port: (text) => readList(text.replace(/^(\d\d?),(\d{3})$/, "$1$2"), (port) => port && readPort(port)),
  sslMode: oneOf(SSL_MODES),
  targetSessionAttrs: oneOf(SESSION_TARGETS),
  channelBinding: oneOf(CHANNEL_BINDINGS),
  connectTimeoutSeconds: (text) => (/[a-z]$/i.test(text) ? readSeconds(text) : text),
  ...SETTING_READERS,
};

/** What a cell means. A `Problem` says what to write instead, and never what was written. */
export async function readCell({ field, value }: Cell, readPath: PathReader | null): Promise<unknown> {
  const isPem = field === "sslRootCertificate" || field === "sslCertificate" || field === "sslKey";
  const isList = field === "include" || field === "exclude" || field === "tags";
  if (Array.isArray(value)) {
    if (isList) return value;
    throw invalid("Give one value, not a list. Put it in quotes if it starts with [.");
  }
  const read = READERS[field];
  if (value === null) {
    if (isPem || field === "password") return null;
    if (read && field in SETTING_READERS) return read("none");
    throw invalid("Give a value, or leave the key out.");
  }
  if (field === "sslRootCertificate" && value.trim() === "system") return "system";
  if (isPem) return readPem(field, value, readPath);
  // Most often a quote that was left open has swallowed the next row.
  if (!isList && value.includes("\n")) throw invalid("Keep the value on one line.");
  return read ? read(value.trim()) : value;
}
