import { fromJson, toJson } from "../../platform/store/columns.ts";
import type { Prisma, Server as ServerRow } from "../../platform/store/generated/client.ts";
import type { Queries } from "../../platform/store/store.ts";
import { chooseScanned, clusterToJoin, type Member, membershipWarning } from "../membership.ts";
import type { Cluster, ConnectionReport, NodeFacts } from "../model.ts";

// Which servers share a history, and which of them is scanned. Exactly one of each cluster is.

export interface NamedMember extends Member {
  name: string;
}

export interface StoredCluster {
  id: number;
  systemIdentifier: string | null;
  members: NamedMember[];
}

function toMember(row: ServerRow): NamedMember {
  const { id: serverId, name, clusterId, paused, preferredForScans, isScanned } = row;
  return {
    ...{ serverId, name, clusterId, paused, preferredForScans, isScanned },
    address: fromJson(row.address),
    node: fromJson(row.node),
    isReachable: row.node !== null && fromJson<ConnectionReport | null>(row.report)?.connected !== false,
  };
}

/** `servers` holds all of its nodes. */
export function withMembers(
  { id, systemIdentifier }: Omit<StoredCluster, "members">,
  servers: ServerRow[],
): StoredCluster {
  return { id, systemIdentifier, members: servers.toSorted((a, b) => a.id - b.id).map(toMember) };
}

async function readClusters(db: Queries, where: Prisma.ClusterWhereInput): Promise<StoredCluster[]> {
  const rows = await db.cluster.findMany({ where, include: { servers: true } });
  return rows.map((row) => withMembers(row, row.servers));
}

export async function clusterOf(db: Queries, serverId: number): Promise<StoredCluster | undefined> {
  return (await readClusters(db, { servers: { some: { id: serverId } } }))[0];
}

export function toCluster({ id, systemIdentifier, members }: StoredCluster): Cluster {
  const shown = members.map((member) => {
    const { serverId, name, node, isReachable, isScanned } = member;
    return {
      serverId,
      name,
      role: node?.role ?? null,
      isReachable,
      isScanned,
      warning: membershipWarning(member, members, systemIdentifier),
    };
  });
  return { id, systemIdentifier, members: shown };
}

/** Gives the scanned server's id if that has changed. */
export async function electScanned(tx: Queries, clusterId: number): Promise<number | null> {
  const [cluster] = await readClusters(tx, { id: clusterId });
  const chosen = cluster && chooseScanned(cluster.members, cluster.systemIdentifier);
  if (!chosen || chosen.isScanned) return null;
  await tx.server.updateMany({ where: { clusterId, isScanned: true }, data: { isScanned: false } });
  await tx.server.updateMany({ where: { id: chosen.serverId }, data: { isScanned: true } });
  return chosen.serverId;
}

async function joinRelatives(
  tx: Queries,
  serverId: number,
  own: StoredCluster,
  systemIdentifier: string,
): Promise<void> {
  const relatives = await readClusters(tx, { systemIdentifier, id: { not: own.id } });
  const [newcomer] = (await clusterOf(tx, serverId))?.members ?? [];
  const clusterId =
    newcomer &&
    clusterToJoin(
      newcomer,
      relatives.flatMap(({ members }) => members),
    );
  if (!clusterId) return;
  await tx.server.update({ where: { id: serverId }, data: { clusterId, isScanned: false } });
  await tx.cluster.delete({ where: { id: own.id } });
}

/**
 * Records what a node said of itself, and gives the cluster as it was before. A server joins others only at
 * its first contact, when it has no history to lose. A cluster takes its identifier from the scanned node,
 * so its history outlives pg_upgrade.
 */
export async function recordNode(
  tx: Queries,
  serverId: number,
  node: NodeFacts,
): Promise<NamedMember | undefined> {
  const cluster = await clusterOf(tx, serverId);
  const before = cluster?.members.find((member) => member.serverId === serverId);
  if (!cluster || !before) return undefined;
  const { systemIdentifier } = node;
  await tx.server.update({ where: { id: serverId }, data: { node: toJson(node) } });
  await saveNodeKey(tx, serverId, before.node, node);
  if (before.isScanned) await tx.cluster.update({ where: { id: cluster.id }, data: { systemIdentifier } });
  if (before.node === null && systemIdentifier !== null)
    await joinRelatives(tx, serverId, cluster, systemIdentifier);
  return before;
}

/** Moves a server to a new cluster. Its usage counts are deleted, since they never were the old cluster's. */
export async function splitOff(tx: Queries, member: Member): Promise<void> {
  const { serverId, node } = member;
  const { id: clusterId } = await tx.cluster.create({ data: { systemIdentifier: node?.systemIdentifier } });
  await tx.server.update({
    where: { id: serverId },
    data: { clusterId, isScanned: true, preferredForScans: false },
  });
  await tx.indexUsage.deleteMany({ where: { serverId } });
}

// A node may be added more than once. Each of its databases is then watched through one server only. The
// others' rows have is_watched false, so totals, findings and policies count it once with no code of their own.

/**
 * Servers with the same key are the same node. The key is its start time. The first server to see a restart
 * updates the others' keys too. If one of those is really another node, its next contact corrects its key.
 */
async function saveNodeKey(
  tx: Queries,
  serverId: number,
  before: NodeFacts | null,
  { startedAt, systemIdentifier }: NodeFacts,
): Promise<void> {
  const hasRestarted = Boolean(before?.startedAt && startedAt && before.startedAt < startedAt);
  await tx.$executeRaw`
    UPDATE servers other SET node_key = coalesce(${startedAt}, own.node_key, own.id::text) FROM servers own
    WHERE own.id = ${serverId} AND other.node_key IS DISTINCT FROM coalesce(${startedAt}, own.node_key, own.id::text)
      AND (other.id = own.id OR (other.address = own.address OR ${hasRestarted} AND other.node_key = own.node_key)
        AND (other.node ->> 'systemIdentifier' <> ${systemIdentifier}) IS NOT TRUE)`;
}
