import { CHANNEL_BINDINGS, SESSION_TARGETS, SSL_MODES } from "../../platform/connections/model.ts";
import { type PathReader, readPem } from "./certificates.ts";
import type { Cell, Field } from "./fields.ts";
import { looksLikeConnection, SETTING_READERS } from "./settings.ts";
import { invalid, oneOf, readSeconds, readWhole } from "./values.ts";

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
