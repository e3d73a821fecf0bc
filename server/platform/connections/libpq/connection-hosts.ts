import { isIP } from "node:net";
import { MAX_OTHER_HOSTS } from "../model.ts";
import { invalid } from "./connection-keywords.ts";
import type { ConnectionParameters } from "./connection-string.ts";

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
