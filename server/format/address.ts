import type { Address } from "../model/connection.ts";

export function formatEndpoint({ host, port }: Pick<Address, "host" | "port">): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

export function formatAddress(address: Address): string {
  return [address, ...address.otherHosts].map(formatEndpoint).join(", ");
}
