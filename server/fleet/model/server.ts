import type { ClusterMember } from "../../clusters/model/nodes.ts";
import type { Server } from "../../clusters/model/settings.ts";

export function ownNode({ id, cluster }: Pick<Server, "id" | "cluster">): ClusterMember | undefined {
  return cluster.members.find(({ serverId }) => serverId === id);
}

export function otherNodes({ id, cluster }: Server): ClusterMember[] {
  return cluster.members.filter(({ serverId }) => serverId !== id);
}

/** The node that is scanned in this server's place, if one is. */
export function scannedInstead(server: Server): ClusterMember | undefined {
  return otherNodes(server).find(({ isScanned }) => isScanned);
}

/** Where operations run. The server itself, if no node is known to be the primary. */
export function primaryOf(server: Server): Pick<ClusterMember, "serverId" | "name"> {
  const primaries = server.cluster.members.filter(({ role }) => role === "primary");
  const primary = primaries.find(({ isReachable }) => isReachable) ?? primaries[0];
  return primary ?? { serverId: server.id, name: server.name };
}

/** All its indexes are watched through another server for the same node. */
export function isOnlyDuplicate({ duplicateDatabaseCount, indexCount }: Server): boolean {
  return duplicateDatabaseCount > 0 && !indexCount;
}
