import { formatEndpoint } from "../../server/format/address.ts";
import {
  type Address,
  type ConnectionInput,
  DEFAULT_CONNECT_TIMEOUT_SECONDS,
} from "../../server/model/connection.ts";
import { decimal } from "../forms/typed-numbers.ts";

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
}

const DEFAULT_PORT = "5432";

function formatHosts(hosts: Address["otherHosts"]): string {
  return hosts.map(formatEndpoint).join(", ");
}

/** An IPv6 address has a port only after brackets. */
function parseHosts(text: string): Address["otherHosts"] {
  const entries = text.split(",").map((entry) => entry.trim());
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
  };
}

function pem(text: string): string | null {
  return text.trim() ? text : null;
}

export function connectionOf({ removesPassword, removesSslKey, ...draft }: ConnectionDraft): ConnectionInput {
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

/** Leaves alone what a connection string does not name. One that names a host names all of them. */
export function withParsed(
  draft: ConnectionDraft,
  { otherHosts, ...parsed }: Partial<ConnectionInput>,
): ConnectionDraft {
  const named = Object.entries(parsed).map(([field, value]) => [field, String(value ?? "")]);
  return {
    ...draft,
    ...Object.fromEntries(named),
    otherHosts: parsed.host || otherHosts ? formatHosts(otherHosts ?? []) : draft.otherHosts,
    sslHostName: parsed.sslHostName ?? (parsed.host ? "" : draft.sslHostName),
    removesPassword: draft.removesPassword && !parsed.password,
  };
}
