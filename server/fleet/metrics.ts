import { lacksSnapshots } from "../alerts/sources/servers.ts";
import { readPulses } from "../alerts/store/watches.ts";
import { SEVERITIES } from "../findings/model/finding.ts";
import { blindSpots, VERDICT_STATUSES } from "../findings/model/verdict.ts";
import type { Exposition } from "../monitoring/exposition.ts";
import { WORST_INDEX_COUNT } from "../monitoring/model.ts";
import type { Queries } from "../platform/store/store.ts";
import { readPendingCleanUps } from "../store/monitoring-work.ts";
import {
  readClusterStates,
  readServerStates,
  readWorstIndexes,
  type ServerState,
} from "./store/monitoring.ts";
import { findServers } from "./store/servers.ts";

async function addServers(series: Exposition, db: Queries, servers: ServerState[]): Promise<void> {
  const now = new Date();
  const stale = new Map((await readPulses(db)).map((pulse) => [pulse.id, lacksSnapshots(pulse, now)]));
  const cleanUps = await readPendingCleanUps(db);
  for (const {
    id,
    clusterId,
    name: server,
    paused,
    connected,
    role,
    version,
    source,
    snapshotAt,
  } of servers) {
    const ids = { server, server_id: String(id), cluster_id: String(clusterId) };
    // To Prometheus, an empty label is an absent one.
    series.add(
      "leafwatch_server_info",
      { ...ids, role: role ?? "", version: version ?? "", source: source ?? "" },
      1,
    );
    series.add("leafwatch_server_paused", { server }, paused);
    // Nothing contacts a paused server, so its last answer says nothing of now.
    series.add("leafwatch_server_up", { server }, paused ? null : connected);
    series.add("leafwatch_server_stale", { server }, stale.get(id));
    series.add(
      "leafwatch_server_last_success_timestamp_seconds",
      { server },
      snapshotAt && snapshotAt.getTime() / 1000,
    );
    series.add(
      "leafwatch_server_pending_cleanups",
      { server },
      cleanUps.filter(({ serverId }) => serverId === id).length,
    );
  }
}

async function addClusters(series: Exposition, db: Queries, servers: ServerState[]): Promise<void> {
  const states = new Map((await readClusterStates(db)).map((state) => [state.clusterId, state]));
  const unreadable = new Map(servers.map(({ id, unreadableDatabaseCount }) => [id, unreadableDatabaseCount]));
  for (const { id, name, cluster, verdict, findingCounts } of await findServers(db, { isScanned: true })) {
    const labels = { cluster_id: String(cluster.id), server: name };
    series.add("leafwatch_cluster_status", labels, VERDICT_STATUSES.indexOf(verdict.status));
    series.add("leafwatch_cluster_blind_spots", labels, blindSpots(verdict.notChecked).length);
    series.add("leafwatch_cluster_unreadable_databases", labels, unreadable.get(id));
    const state = states.get(cluster.id);
    if (!state) continue;
    series.add("leafwatch_cluster_indexes", labels, state.indexCount);
    series.add("leafwatch_cluster_unmeasured_indexes", labels, state.skippedCount);
    series.add("leafwatch_cluster_index_size_bytes", labels, state.sizeBytes);
    series.add("leafwatch_cluster_reclaimable_bytes", labels, state.reclaimableBytes);
    series.add("leafwatch_cluster_waiting_findings", labels, verdict.waitingCount);
    for (const severity of SEVERITIES)
      series.add("leafwatch_cluster_findings", { ...labels, severity }, findingCounts[severity]);
  }
}

async function addWorstIndexes(series: Exposition, db: Queries): Promise<void> {
  for (const worst of await readWorstIndexes(db, WORST_INDEX_COUNT)) {
    const { clusterId, serverName, database, schema, name, leafDensityPercent } = worst;
    const labels = { cluster_id: String(clusterId), server: serverName, database, schema, index: name };
    series.add("leafwatch_index_reclaimable_bytes", labels, worst.reclaimableBytes);
    series.add("leafwatch_index_size_bytes", labels, worst.sizeBytes);
    series.add("leafwatch_index_leaf_density_ratio", labels, leafDensityPercent && leafDensityPercent / 100);
  }
}

/** A few series for each server and each cluster, and a fixed number for indexes. */
export async function addFleetSeries(series: Exposition, db: Queries): Promise<void> {
  const servers = await readServerStates(db);
  await addServers(series, db, servers);
  await addClusters(series, db, servers);
  await addWorstIndexes(series, db);
}
