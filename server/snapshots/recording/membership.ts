import type { ConnectionReport, NodeFacts } from "../../clusters/model.ts";
import { clusterOf, electScanned, recordNode, type StoredCluster } from "../../clusters/store/clusters.ts";
import { lockClusters, lockClustersForContact } from "../../clusters/store/locks.ts";
import { saveReport } from "../../clusters/store/servers.ts";
import { defineEvent, type Services } from "../../platform/feature.ts";
import type { Queries } from "../../platform/store/store.ts";
import { queueRun } from "../../runs/store/runs.ts";

/** A run has reached its server, or has failed to. The transaction holds the cluster's lock. */
export const serverContacted = defineEvent<[tx: Queries, serverId: number, report: ConnectionReport]>();

/**
 * Records a run's contact with its server, or its failure (a null node), and chooses the scanned node anew.
 * A snapshot is queued at once for the other nodes after a change of role, and for a node that has just become
 * the scanned one.
 */
export async function recordContact(
  services: Services,
  tx: Queries,
  serverId: number,
  report: ConnectionReport,
  node: NodeFacts | null,
): Promise<StoredCluster | undefined> {
  await (node ? lockClustersForContact(tx, serverId, node) : lockClusters(tx, serverId));
  await saveReport(tx, serverId, report);
  await serverContacted.emit(services, tx, serverId, report);
  const before = node && (await recordNode(tx, serverId, node));
  const cluster = await clusterOf(tx, serverId);
  if (!cluster || cluster.members.length === 1) return cluster;

  const electedId = await electScanned(tx, cluster.id);
  const hasNewRole = before?.node && before.node.role !== node?.role;
  for (const other of cluster.members) {
    if (other.serverId !== serverId && !other.paused && (hasNewRole || other.serverId === electedId))
      await queueRun(tx, { serverId: other.serverId, kind: "snapshot", trigger: "schedule", indexId: null });
  }
  return clusterOf(tx, serverId);
}
