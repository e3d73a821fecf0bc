import { isSameInstance, type NodeFacts } from "./model.ts";

// Which servers belong together, and which of them is scanned.

export interface Member {
  serverId: number;
  clusterId: number;
  address: { host: string; port: number; database: string };
  /** As last seen. */
  node: NodeFacts | null;
  isReachable: boolean;
  paused: boolean;
  preferredForScans: boolean;
  isScanned: boolean;
}

function isLivePrimary({ node, isReachable }: Member): boolean {
  return isReachable && node?.role === "primary";
}

function isSameNode(a: Member, b: Member): boolean {
  return (
    isSameInstance(a.node, b.node) || (a.address.host === b.address.host && a.address.port === b.address.port)
  );
}

function streamsFrom({ node }: Member, { address }: Member): boolean {
  return node?.upstream?.host === address.host && node.upstream.port === address.port;
}

/** Ranks by each test in turn, and breaks a tie by age. */
function best(members: readonly Member[], tests: ((member: Member) => boolean)[]): Member | undefined {
  const order = (a: Member, b: Member): number =>
    tests.map((test) => Number(test(b)) - Number(test(a))).find(Boolean) ?? a.serverId - b.serverId;
  return members.toSorted(order)[0];
}

/**
 * The cluster that a server joins when it is first reached, given the others with its system identifier.
 * It joins none that already has the same node, as under another login. A primary joins none that has a
 * live primary: that is a restored copy, or a second server made from one disk image. A standby that
 * could be of several copies joins the one that it streams from, and otherwise none.
 */
export function clusterToJoin(newcomer: Member, relatives: readonly Member[]): number | null {
  const excludes = (other: Member): boolean =>
    isSameNode(newcomer, other) || (isLivePrimary(newcomer) && isLivePrimary(other));
  const closedIds = new Set(relatives.filter(excludes).map(({ clusterId }) => clusterId));
  const open = relatives.filter(({ clusterId }) => !closedIds.has(clusterId));
  const linked = open.filter((other) => streamsFrom(newcomer, other) || streamsFrom(other, newcomer));
  const likely = linked.length > 0 ? linked : open;
  const chosen = best(likely, [({ address }) => address.database === newcomer.address.database]);
  if (!chosen) return null;
  const own = relatives.filter(({ clusterId }) => clusterId === chosen.clusterId);
  const rivalIds = new Set(likely.map(({ clusterId }) => clusterId));
  for (const other of relatives)
    if (own.some((member) => isSameNode(member, other))) rivalIds.delete(other.clusterId);
  return rivalIds.size === 0 ? chosen.clusterId : null;
}

export function belongs({ node }: Member, systemIdentifier: string | null): boolean {
  return node?.systemIdentifier === systemIdentifier;
}

/** On a tie the scanned node is kept, so that a second primary cannot take over the history. */
export function chooseScanned(
  members: readonly Member[],
  systemIdentifier: string | null,
): Member | undefined {
  return best(members, [
    (member) => belongs(member, systemIdentifier),
    ({ isReachable }) => isReachable,
    ({ paused }) => !paused,
    ({ preferredForScans }) => preferredForScans,
    isLivePrimary,
    ({ isScanned }) => isScanned,
  ]);
}

/** The node whose counters say whether a table was written. With two primaries, only a scanned one can tell. */
export function findWriter(members: readonly Member[], systemIdentifier: string | null): Member | undefined {
  const primaries = members.filter((member) => isLivePrimary(member) && belongs(member, systemIdentifier));
  return primaries.length === 1 ? primaries[0] : primaries.find(({ isScanned }) => isScanned);
}

export function membershipWarning(
  member: Member,
  members: readonly Member[],
  systemIdentifier: string | null,
): string | null {
  if (member.node && !belongs(member, systemIdentifier))
    return "Its system identifier no longer matches its cluster's, so it is left out. Split it off, unless it is in the middle of an upgrade.";
  return isLivePrimary(member) && !member.isScanned && members.filter(isLivePrimary).length > 1
    ? "This cluster has two primaries. If this one is a restored copy, split it off."
    : null;
}
