import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import { Problem } from "../model/problem.ts";
import { type AccessSettings, isLoopback } from "./access-settings.ts";

// Next.js shows a route no socket, so the HTTP server says in these what it saw. It overwrites any that were sent.
const ADDRESS_HEADER = "x-leafwatch-address";
const LOCAL_HEADER = "x-leafwatch-local";

/** One request, as far as signing in is concerned. */
export interface Visit {
  headers: Headers;
  /** The client's, beyond any trusted proxy. */
  address: string;
  /** Straight from this machine, to a loopback name. */
  isLocal: boolean;
  /** Goes out with the answer, whether or not that is a failure. */
  reply: Headers;
}

/** Without a port or brackets, which some proxies add, and without IPv6's wrapping of an IPv4 address. */
function bareAddress(written: string): string {
  const address = written.trim().replace(/^\[(.*)\](:\d+)?$/, "$1");
  return /^(?:::ffff:)?(\d+\.\d+\.\d+\.\d+)(?::\d+)?$/i.exec(address)?.[1] ?? address;
}

/** Each proxy appends whom it heard from, so only the end of the list can be believed. */
function clientAddress(
  peer: string,
  headers: IncomingHttpHeaders,
  { trustedProxies }: AccessSettings,
): string {
  let address = peer;
  for (const hop of String(headers["x-forwarded-for"] ?? "")
    .split(",")
    .map(bareAddress)
    .reverse()) {
    if (!isIP(hop) || !trustedProxies.check(address, isIP(address) === 6 ? "ipv6" : "ipv4")) break;
    address = hop;
  }
  return address;
}

/** Checked against DNS rebinding. Any port is accepted, since a tunnel may change it. */
function isLoopbackName(host = ""): boolean {
  return isLoopback(/^(\[::1\]|[a-z0-9.]+)(?::\d+)?$/.exec(host.toLowerCase())?.[1] ?? "");
}

export function markVisit(
  socketAddress: string,
  headers: IncomingHttpHeaders,
  settings: AccessSettings,
): void {
  const peer = bareAddress(socketAddress);
  const isForwarded = Object.keys(headers).some((name) =>
    /^(x-forwarded-|forwarded$|x-real-ip$|via$)/.test(name),
  );
  headers[ADDRESS_HEADER] = clientAddress(peer, headers, settings);
  headers[LOCAL_HEADER] = String(isLoopback(peer) && isLoopbackName(headers.host) && !isForwarded);
}

export function visitOf(headers: Headers): Visit {
  return {
    headers,
    address: headers.get(ADDRESS_HEADER) ?? "",
    isLocal: headers.get(LOCAL_HEADER) === "true",
    reply: new Headers(),
  };
}

/** A page of any origin can make the user's browser post here, cookie and all. */
export function refuseForeignOrigin(
  { host = "", origin }: IncomingHttpHeaders,
  settings: AccessSettings,
): void {
  if (origin === undefined) return;
  const { publicOrigin } = settings;
  // The cookie is then for https alone, so a plain address would take a password and forget the sign-in.
  const isOnlyPublic = publicOrigin?.startsWith("https:") && !isLoopbackName(host);
  const own = isOnlyPublic ? [] : ["http", "https"].map((scheme) => `${scheme}://${host.toLowerCase()}`);
  if ([publicOrigin, ...own].includes(origin.toLowerCase())) return;
  throw new Problem("forbidden", "Leafwatch takes no requests from pages of another origin.", {
    fix: publicOrigin
      ? `Open it at ${publicOrigin}.`
      : "Behind a proxy, set LEAFWATCH_PUBLIC_URL to the address that browsers use.",
  });
}
