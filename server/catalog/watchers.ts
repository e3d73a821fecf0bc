/** A database as one cluster lists it, on a node that was added more than once. */
export interface Watcher {
  name: string;
  oid: number;
  /** The cluster's scanned server. */
  serverId: number;
  paused: boolean;
  /** Why its login was last refused there. */
  problem: string | null;
}

/**
 * Groups those that mean the same database, with the one that watches it first: the oldest server that is
 * neither paused nor refused. A match of name or of OID is enough, since a change may have reached only one.
 */
export function rankWatchers<One extends Watcher>(
  watchers: readonly One[],
  leavingServerId: number | null,
): One[][] {
  const faults = ({ serverId, paused, problem }: One): number =>
    4 * Number(serverId === leavingServerId) + 2 * Number(paused) + Number(problem !== null);
  const groups = new Map<string | number, One[]>();
  for (const one of watchers.toSorted((a, b) => faults(a) - faults(b) || a.serverId - b.serverId)) {
    const found = [groups.get(one.name), groups.get(one.oid)];
    const group = found.find((others) => others?.every(({ serverId }) => serverId !== one.serverId)) ?? [];
    group.push(one);
    groups.set(one.name, group).set(one.oid, group);
  }
  return [...new Set(groups.values())];
}
