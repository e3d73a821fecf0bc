import { promises as dns, type LookupAddress, type LookupOptions } from "node:dns";
import { BlockList, isIP, type LookupFunction } from "node:net";
import { Problem } from "../../platform/model/problem.ts";

// A cloud hands a machine its credentials at a link-local address, so whoever edits a channel must not reach one.

const LINK_LOCAL = new BlockList();
// This rule also covers the same range mapped into IPv6.
LINK_LOCAL.addSubnet("169.254.0.0", 16, "ipv4");
LINK_LOCAL.addSubnet("fe80::", 10, "ipv6");
// The IPv4 range as IPv4-compatible, translated, NAT64 and 6to4 addresses.
for (const prefix of ["::", "::ffff:0:", "64:ff9b::"]) LINK_LOCAL.addSubnet(`${prefix}a9fe:0`, 112, "ipv6");
LINK_LOCAL.addSubnet("2002:a9fe::", 32, "ipv6");
// Not link-local in form, but EC2's metadata service all the same.
LINK_LOCAL.addAddress("fd00:ec2::254", "ipv6");

/** Takes an address in any spelling that a URL allows. A name is not one, and is judged when it is looked up. */
export function isLinkLocal(host: string): boolean {
  const bare = host.replace(/^\[|\]$/g, "").replace(/%.*/, "");
  if (isIP(bare) === 6) return LINK_LOCAL.check(bare, "ipv6");
  const address = URL.canParse(`http://${bare}`) ? new URL(`http://${bare}`).hostname : "";
  return isIP(address) === 4 && LINK_LOCAL.check(address, "ipv4");
}

export function refuseLinkLocal(host: string, field?: string): void {
  if (!isLinkLocal(host)) return;
  const message = `${host} is a link-local address, and alerts are not sent to those.`;
  const fix = "Use another address, or start Leafwatch with LEAFWATCH_ALERTS_ALLOW_LINK_LOCAL=true.";
  throw new Problem("invalid", message, { fix, fields: field ? { [field]: `${message} ${fix}` } : {} });
}

type Resolver = (name: string, options: LookupOptions & { all: true }) => Promise<LookupAddress[]>;

/** The socket connects to the very addresses that were checked, so a name cannot change its answer in between. */
export function checkedLookup(resolve: Resolver = dns.lookup): LookupFunction {
  return (name, options, callback) => {
    resolve(name, { ...options, all: true })
      .then((found) => {
        for (const { address } of found) refuseLinkLocal(address);
        return found;
      })
      .then(
        (found) =>
          options.all ? callback(null, found) : callback(null, found[0]?.address ?? "", found[0]?.family),
        (error: Error) => callback(error, ""),
      );
  };
}

/** Options for a socket to `host`. Node.js looks up no literal address, so that is checked here. */
export function guardedAgainstLinkLocal(host: string): { lookup: LookupFunction } {
  refuseLinkLocal(host);
  return { lookup: checkedLookup() };
}
