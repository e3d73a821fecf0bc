import { z } from "zod";
import { intactText, text } from "../model/inputs.ts";
import type { Problem } from "../model/problem.ts";

export const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] as const;
export type SslMode = (typeof SSL_MODES)[number];

/** Only the command line reads files. Whether the text is sound shows when it is used. */
function pem(maxLength: number): z.ZodString {
  return text(maxLength).refine(
    (value) => value.includes("-----BEGIN") || !/^([/~.]|\w:\\)|\.(pem|crt|cer|key)$/i.test(value.trim()),
    "Paste the file's PEM text, from -----BEGIN on, in place of its path.",
  );
}

/** A certificate is stored and shown in the clear. */
const certificate = pem(256 * 1024).refine(
  (value) => !value.includes("PRIVATE KEY-----"),
  "This holds a private key. Paste only the certificate here, and the key in its own field.",
);

const portRange = "A port is a whole number from 1 to 65535.";

const endpoint = z.strictObject({
  /** A host name, an address, or the folder of a Unix socket. */
  host: intactText(255).trim().min(1, "Give the server's host name or address."),
  port: z.int(portRange).min(1, portRange).max(65535, portRange).default(5432),
});
export type HostAndPort = z.output<typeof endpoint>;

export const MAX_OTHER_HOSTS = 16;

export const CHANNEL_BINDINGS = ["disable", "prefer", "require"] as const;

export const SESSION_TARGETS = [
  "any",
  "read-write",
  "read-only",
  "primary",
  "standby",
  "prefer-standby",
] as const;
export type SessionTarget = (typeof SESSION_TARGETS)[number];

/** A serverless instance takes about 15 seconds to resume, and 30 or more after a long pause. */
export const DEFAULT_CONNECT_TIMEOUT_SECONDS = 45;
export const MAX_CONNECT_TIMEOUT_SECONDS = 3600;
const timeoutRange = `Give a whole number of seconds, from 1 to ${MAX_CONNECT_TIMEOUT_SECONDS}.`;

export const connectionInput = endpoint.extend({
  /** Tried in order after `host`, until one answers and suits `targetSessionAttrs`. */
  otherHosts: z
    .array(endpoint)
    .max(MAX_OTHER_HOSTS, `Give at most ${MAX_OTHER_HOSTS} other hosts.`)
    .default([]),
  targetSessionAttrs: z.enum(SESSION_TARGETS).default("any"),
  /** For each host: libpq's `connect_timeout`. */
  connectTimeoutSeconds: z
    .int(timeoutRange)
    .min(1, timeoutRange)
    .max(MAX_CONNECT_TIMEOUT_SECONDS, timeoutRange)
    .default(DEFAULT_CONNECT_TIMEOUT_SECONDS),
  database: intactText(63).min(1, "Give the database to connect to."),
  user: intactText(63).min(1, "Give the role to log in as."),
  /** On an edit, absent keeps the stored password and null removes it. */
  password: intactText(4096).nullable().optional(),
  sslMode: z.enum(SSL_MODES).default("prefer"),
  /** The name to ask for and expect in TLS, where `host` is a bare address: libpq's `host` beside `hostaddr`. */
  sslHostName: intactText(255).trim().min(1, "Give the name, or null.").nullable().default(null),
  channelBinding: z.enum(CHANNEL_BINDINGS).default("prefer"),
  /** PEM text, with any revocation lists. Null trusts the system's roots under `verify-full`. */
  sslRootCertificate: certificate.nullable().default(null),
  /** PEM text, for a server that asks for a client certificate. */
  sslCertificate: certificate.nullable().default(null),
  /** That certificate's key. It is a secret, and an edit treats it like the password. */
  sslKey: pem(64 * 1024)
    .nullable()
    .optional(),
});
export type ConnectionInput = z.output<typeof connectionInput>;

/** All that is needed to reach a database, except the secrets. */
export type Address = Omit<ConnectionInput, "password" | "sslKey">;

export interface Connection extends Address {
  password: string | null;
  sslKey: string | null;
  /** The password file or the password command, asked when a host wants a password and `password` is null. */
  passwordFor?: (endpoint: HostAndPort) => string | null;
  /** Why a host must not be dialled at all. */
  refusalFor?: (endpoint: HostAndPort) => Problem | null;
}

/** How long it may take to find that none of the hosts answers. */
export function longestConnectSeconds({ connectTimeoutSeconds, otherHosts }: Address): number {
  return connectTimeoutSeconds * (1 + otherHosts.length);
}

/** The fields that most connections leave alone. */
export const PLAIN_CONNECTION: Omit<
  Connection,
  "host" | "port" | "database" | "user" | "password" | "sslMode"
> = {
  otherHosts: [],
  targetSessionAttrs: "any",
  connectTimeoutSeconds: DEFAULT_CONNECT_TIMEOUT_SECONDS,
  sslHostName: null,
  channelBinding: "prefer",
  sslRootCertificate: null,
  sslCertificate: null,
  sslKey: null,
};

export const connectionStringInput = z.strictObject({ text: text(8192) });
