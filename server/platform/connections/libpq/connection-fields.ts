import { isIP } from "node:net";
import {
  CHANNEL_BINDINGS,
  type Connection,
  MAX_CONNECT_TIMEOUT_SECONDS,
  MAX_OTHER_HOSTS,
  SESSION_TARGETS,
  SSL_MODES,
  type SslMode,
} from "../model.ts";
import { checkKeywords, checkOptions, invalid, quotedWord } from "./connection-keywords.ts";
import type { ConnectionParameters } from "./connection-string.ts";

function choice<Value extends string>(
  parameters: ConnectionParameters,
  keyword: string,
  values: readonly Value[],
): Value | undefined {
  const text = parameters.get(keyword);
  const value = values.find((known) => known === text);
  if (text === undefined || value) return value;
  throw invalid(`Unknown ${keyword} ${quotedWord(text) ?? "value"}.`, `Use one of ${values.join(", ")}.`);
}

/** Our `host` is always where the connection goes, since that is what decides who may be sent a secret. */
function hostFields(hosts: ListedHost[]): Partial<Connection> {
  const [first, ...otherHosts] = hosts.map(({ name, address, port }) => {
    const host = address ?? name;
    if (host === null && hosts.length > 1)
      throw invalid("The list of hosts has an empty entry.", "Name each host, or remove the spare comma.");
    return { host: host ?? "", port: port ?? DEFAULT_PORT };
  });
  const sslHostName = hosts.find(({ name, address }) => name && address && name !== address)?.name;
  if (sslHostName && hosts.some(({ name }) => name !== sslHostName))
    throw invalid(
      "Leafwatch cannot use hostaddr with several different names in host.",
      "Give either the names or the addresses.",
    );
  return {
    ...(first?.host && { host: first.host }),
    ...((hosts[0]?.port || otherHosts.length > 0) && { port: first?.port }),
    ...(otherHosts.length > 0 && { otherHosts }),
    ...(sslHostName && { sslHostName }),
  };
}

function sslModeOf(parameters: ConnectionParameters): SslMode | undefined {
  const trustsSystem = parameters.get("sslrootcert") === "system";
  const mode = choice(parameters, "sslmode", SSL_MODES) ?? (trustsSystem ? "verify-full" : undefined);
  if (trustsSystem && mode !== "verify-full")
    throw invalid("sslrootcert=system works only with sslmode=verify-full.", "Use that mode.");
  // A server that takes TLS directly also takes it on request, which is how we ask.
  const isDirect = choice(parameters, "sslnegotiation", ["postgres", "direct"]) === "direct";
  if (isDirect && !/^(require|verify)/.test(mode ?? ""))
    throw invalid("sslnegotiation=direct needs an sslmode that insists on TLS.", "Use require or stronger.");
  return mode;
}

/** To libpq, zero or less is no limit. A run that waited for ever would keep its server from any other. */
function connectTimeoutOf(parameters: ConnectionParameters): number | undefined {
  const text = parameters.get("connect_timeout")?.trim();
  if (!text) return undefined;
  if (!/^[+-]?\d+$/.test(text))
    throw invalid("connect_timeout is not a whole number.", "Give it in seconds.");
  const seconds = Number(text);
  return seconds > 0 ? Math.min(seconds, MAX_CONNECT_TIMEOUT_SECONDS) : MAX_CONNECT_TIMEOUT_SECONDS;
}

/** The fields that the parameters name. It refuses those that name a file: see `resolveLocalConnection`. */
export function connectionFields(parameters: ConnectionParameters): Partial<Connection> {
  const hosts = listHosts(parameters);
  checkKeywords(parameters);
  checkOptions(parameters.get("options") ?? "", hosts[0]?.name ?? "");
  const { dbname, user, password } = Object.fromEntries(parameters);
  const sslMode = sslModeOf(parameters);
  const targetSessionAttrs = choice(parameters, "target_session_attrs", SESSION_TARGETS);
  const channelBinding = choice(parameters, "channel_binding", CHANNEL_BINDINGS);
  const connectTimeoutSeconds = connectTimeoutOf(parameters);
  return {
    ...hostFields(hosts),
    ...(dbname && { database: dbname }),
    ...(user && { user }),
    ...(password && { password }),
    ...(sslMode && { sslMode }),
    ...(targetSessionAttrs && { targetSessionAttrs }),
    ...(channelBinding && { channelBinding }),
    ...(connectTimeoutSeconds && { connectTimeoutSeconds }),
  };
}

export const DEFAULT_PORT = 5432;

/** One place in libpq's parallel lists. What the lists leave empty is null. */
export interface ListedHost {
  name: string | null;
  /** From `hostaddr`: where to connect, in place of the name. */
  address: string | null;
  port: number | null;
}

function toPort(text: string): number {
  const port = /^\s*\+?\d+\s*$/.test(text) ? Number(text) : 0;
  if (port >= 1 && port <= 65535) return port;
  throw invalid(
    "The port is not a number from 1 to 65535.",
    "Correct it. In a URI, write / in a password as %2F, and an IPv6 address in [ ].",
  );
}

/** Never empty: with no host named, there is one that has no name. */
export function listHosts(parameters: ConnectionParameters): ListedHost[] {
  const list = (keyword: string): string[] => {
    const value = parameters.get(keyword);
    return value ? value.split(",") : [];
  };
  const [names, addresses, ports] = [list("host"), list("hostaddr"), list("port")];
  const count = addresses.length || names.length || 1;
  if (names.length > 0 && names.length !== count)
    throw invalid("The lists in host and hostaddr differ in length.", "Give one address for each host.");
  if (ports.length > 1 && ports.length !== count)
    throw invalid("The lists of hosts and ports differ in length.", "Give one port, or one for each host.");
  if (count > MAX_OTHER_HOSTS + 1)
    throw invalid(`There are ${count} hosts.`, `Give at most ${MAX_OTHER_HOSTS + 1}.`);
  if (addresses.some((address) => address && !isIP(address)))
    throw invalid("hostaddr is not a numeric address.", "Put a name in host instead.");
  if (names.some((name) => name.startsWith("@")))
    throw invalid("Leafwatch cannot use an abstract socket.", "Give a socket's folder or a host name.");
  return Array.from({ length: count }, (_, at) => {
    const port = ports[ports.length === 1 ? 0 : at];
    return { name: names[at] || null, address: addresses[at] || null, port: port ? toPort(port) : null };
  });
}
