import { checkKeywords } from "../../platform/connections/libpq/connection-keywords.ts";
import {
  type ConnectionParameters,
  parseConnectionString,
} from "../../platform/connections/libpq/connection-string.ts";
import type { Cell, Field } from "./fields.ts";
import { invalid } from "./values.ts";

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

const FIELDS = new Map(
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
  const isReadHere = (keyword: string): boolean => FIELDS.has(keyword) || keyword === "passfile";
  checkKeywords(new Map([...parameters].map(([key, value]) => [key, isReadHere(key) ? "" : value])));
  return [...parameters].map(([keyword, value]) => {
    const field = FIELDS.get(keyword);
    return field ? { field, value, line } : { field: "connection", keyword, value, line };
  });
}

export function connectionCells(text: string, line: number): Cell[] {
  // To libpq a bare word is a database's name. In a fleet it is more likely a misplaced host.
  if (!/[=:@]/.test(text)) throw invalid("Write postgres://USER@HOST:PORT/DATABASE, or host=HOST user=USER.");
  return keywordCells(parseConnectionString(text), line);
}
