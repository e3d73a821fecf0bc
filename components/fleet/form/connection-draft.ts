import { decimal } from "@/components/forms/typed-values.ts";
import { formatHostAndPort } from "@/server/platform/connections/format.ts";
import {
  type Address,
  type ConnectionInput,
  DEFAULT_CONNECT_TIMEOUT_SECONDS,
} from "@/server/platform/connections/model.ts";

export interface ConnectionDraft extends Pick<Address, "sslMode" | "targetSessionAttrs" | "channelBinding"> {
  host: string;
  port: string;
  /** Such as "db2:5432, [::1]:5433". */
  otherHosts: string;
  connectTimeoutSeconds: string;
  database: string;
  user: string;
  password: string;
  removesPassword: boolean;
  sslHostName: string;
  sslRootCertificate: string;
  sslCertificate: string;
  sslKey: string;
  removesSslKey: boolean;
  /** A connection string counts as an edit of every field, even one whose value it leaves as it was. */
  isFromString: boolean;
}

const DEFAULT_PORT = "5432";

function formatHosts(hosts: Address["otherHosts"]): string {
  return hosts.map(formatHostAndPort).join(", ");
}

/** An IPv6 address has a port only after brackets. Only a socket folder can hold a space. */
function parseHosts(text: string): Address["otherHosts"] {
  const entries = text
    .split(",")
    .map((entry) => entry.trim())
    .flatMap((entry) => (entry.startsWith("/") ? entry : entry.split(/[\s;]+/)));
  return entries.filter(Boolean).map((entry) => {
    const [, host = entry, port = DEFAULT_PORT] =
      /^\[(.*)\](?::(.*))?$/.exec(entry) ?? /^([^:]*):([^:]*)$/.exec(entry) ?? [];
    return { host, port: decimal(port) };
  });
}

export function connectionDraft(address: Address | undefined): ConnectionDraft {
  return {
    host: address?.host ?? "",
    port: String(address?.port ?? DEFAULT_PORT),
    otherHosts: formatHosts(address?.otherHosts ?? []),
    targetSessionAttrs: address?.targetSessionAttrs ?? "any",
    connectTimeoutSeconds: String(address?.connectTimeoutSeconds ?? DEFAULT_CONNECT_TIMEOUT_SECONDS),
    database: address?.database ?? "",
    user: address?.user ?? "",
    password: "",
    removesPassword: false,
    sslMode: address?.sslMode ?? "prefer",
    sslHostName: address?.sslHostName ?? "",
    channelBinding: address?.channelBinding ?? "prefer",
    sslRootCertificate: address?.sslRootCertificate ?? "",
    sslCertificate: address?.sslCertificate ?? "",
    sslKey: "",
    removesSslKey: false,
    isFromString: false,
  };
}

function pem(text: string): string | null {
  return text.trim() ? text : null;
}

export function connectionOf({
  removesPassword,
  removesSslKey,
  isFromString,
  ...draft
}: ConnectionDraft): ConnectionInput {
  return {
    ...draft,
    port: decimal(draft.port),
    connectTimeoutSeconds: decimal(draft.connectTimeoutSeconds),
    otherHosts: parseHosts(draft.otherHosts),
    password: removesPassword ? null : draft.password || undefined,
    sslHostName: draft.sslHostName.trim() || null,
    sslRootCertificate: pem(draft.sslRootCertificate),
    sslCertificate: pem(draft.sslCertificate),
    sslKey: removesSslKey ? null : (pem(draft.sslKey) ?? undefined),
  };
}

/**
 * What the string does not name comes from `kept`, or goes back to its default.
 * Certificates and the key stay: a string cannot hold them.
 */
export function withParsed(
  { sslRootCertificate, sslCertificate, sslKey, removesSslKey, removesPassword }: ConnectionDraft,
  { otherHosts, ...parsed }: Partial<ConnectionInput>,
  kept: Partial<ConnectionDraft> = {},
): ConnectionDraft {
  const named = Object.entries(parsed).map(([field, value]) => [field, String(value ?? "")]);
  return {
    ...connectionDraft(undefined),
    ...{ sslRootCertificate, sslCertificate, sslKey, removesSslKey },
    ...kept,
    ...Object.fromEntries(named),
    ...(otherHosts && { otherHosts: formatHosts(otherHosts) }),
    removesPassword: removesPassword && !parsed.password,
    isFromString: true,
  };
}

/** A sentence if the string gives up a protection merely by not naming it. */
export function lostProtection(draft: ConnectionDraft, parsed: Partial<ConnectionInput>): string | null {
  if (!parsed.sslMode && /^(require|verify)/.test(draft.sslMode))
    return `The string has no sslmode, so the TLS mode went from ${draft.sslMode} to prefer.`;
  if (!parsed.channelBinding && draft.channelBinding === "require")
    return "The string has no channel_binding, so that went from require to prefer.";
  return null;
}
