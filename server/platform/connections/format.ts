import type { Address } from "./model.ts";

export function formatHostAndPort({ host, port }: Pick<Address, "host" | "port">): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

export function formatAddress(address: Address): string {
  return [address, ...address.otherHosts].map(formatHostAndPort).join(", ");
}

/** Who connects where, as in a URL: "leafwatch@db1:5432,db2:5432/postgres". */
export function formatLogin(address: Address): string {
  return `${address.user}@${[address, ...address.otherHosts].map(formatHostAndPort).join(",")}/${address.database}`;
}
