import { blindSpots, SEVERITIES, VERDICT_STATUSES } from "../findings/model.ts";
import { type AddSeries, defineMetrics, gauge } from "../platform/metrics.ts";
import type { Queries } from "../platform/store/store.ts";
import {
  readLargestDatabases,
  readServerMetrics,
  readWorstIndexes,
  readWorstTables,
  type ServerMetrics,
} from "./store/monitoring.ts";
import { findServers, totalsByCluster } from "./store/servers.ts";

/** How many indexes, tables and databases of the whole fleet get series of their own. */
export const WORST_INDEX_COUNT = 20;

const SERVER = ["server"] as const;

/** `server` is the scanned node. A plain `cluster` would clash with the label that many set-ups add to all series. */
const CLUSTER = ["cluster_id", "server"] as const;

const INDEX = [...CLUSTER, "database", "schema", "index"] as const;

const WORST = `each of the ${WORST_INDEX_COUNT} most bloated indexes`;

const TABLE = [...CLUSTER, "database", "schema", "table"] as const;

const WORST_TABLES = `each of the ${WORST_INDEX_COUNT} most bloated tables`;

const METRICS = {
  leafwatch_server_info: gauge(
    "Always 1. The labels describe a registered server as it was when last reached.",
    [...CLUSTER, "server_id", "role", "version", "source"],
  ),
  leafwatch_server_paused: gauge("1 if the server's schedule is paused.", SERVER),
  leafwatch_server_up: gauge("1 if the last attempt to connect to the server succeeded.", SERVER),
  leafwatch_server_last_success_timestamp_seconds: gauge(
    "When the server's last complete snapshot that did not fail ended.",
    SERVER,
  ),
  leafwatch_cluster_status: gauge(
    "The verdict, as `leafwatch check` exits: 0 OK, 1 warning, 2 critical, 3 unknown.",
    CLUSTER,
  ),
  leafwatch_cluster_blind_spots: gauge("Things that should have been checked, and could not be.", CLUSTER),
  leafwatch_cluster_waiting_findings: gauge(
    "Findings that have not yet persisted long enough to open.",
    CLUSTER,
  ),
  leafwatch_cluster_indexes: gauge("Indexes in the cluster's watched databases.", CLUSTER),
  leafwatch_cluster_unmeasured_indexes: gauge("Indexes that the last attempt could not measure.", CLUSTER),
  leafwatch_cluster_unreadable_databases: gauge("Watched databases that could not be listed.", CLUSTER),
  leafwatch_cluster_index_size_bytes: gauge("The size of the cluster's indexes.", CLUSTER),
  leafwatch_cluster_reclaimable_bytes: gauge("The space that rebuilds would reclaim.", CLUSTER),
  leafwatch_cluster_database_size_bytes: gauge("The whole size of the cluster's watched databases.", CLUSTER),
  leafwatch_cluster_tables: gauge("Tables in the cluster's watched databases.", CLUSTER),
  leafwatch_cluster_unmeasured_tables: gauge("Tables whose bloat is unknown.", CLUSTER),
  leafwatch_cluster_table_size_bytes: gauge(
    "The size of the cluster's tables, with TOAST and without indexes.",
    CLUSTER,
  ),
  leafwatch_cluster_table_bloat_bytes: gauge(
    "The space that rewrites would reclaim in the tables themselves.",
    CLUSTER,
  ),
  leafwatch_cluster_total_reclaimable_bytes: gauge(
    "The space that rebuilds, rewrites and advised drops would reclaim together.",
    CLUSTER,
  ),
  leafwatch_cluster_findings: gauge("Open findings that are neither snoozed nor dismissed.", [
    ...CLUSTER,
    "severity",
  ]),
  leafwatch_index_reclaimable_bytes: gauge(`The bloat of ${WORST}.`, INDEX),
  leafwatch_index_size_bytes: gauge(`The size of ${WORST}.`, INDEX),
  leafwatch_index_leaf_density_ratio: gauge(`The leaf density, from 0 to 1, of ${WORST}.`, INDEX),
  leafwatch_table_bloat_bytes: gauge(`The bloat of ${WORST_TABLES}.`, TABLE),
  leafwatch_table_size_bytes: gauge(`The size, with TOAST, of ${WORST_TABLES}.`, TABLE),
  leafwatch_database_size_bytes: gauge(
    `The whole size of each of the ${WORST_INDEX_COUNT} largest watched databases.`,
    [...CLUSTER, "database"],
  ),
};

type Add = AddSeries<typeof METRICS>;

function addServers(add: Add, servers: ServerMetrics[]): void {
  for (const { id, clusterId, name: server, ...state } of servers) {
    const { paused, connected, role, version, source, snapshotAt } = state;
    const ids = { server, server_id: String(id), cluster_id: String(clusterId) };
    // To Prometheus, an empty label is an absent one.
    add(
      "leafwatch_server_info",
      { ...ids, role: role ?? "", version: version ?? "", source: source ?? "" },
      1,
    );
    add("leafwatch_server_paused", { server }, paused);
    // Nothing contacts a paused server, so its last answer says nothing of now.
    add("leafwatch_server_up", { server }, paused ? null : connected);
    add(
      "leafwatch_server_last_success_timestamp_seconds",
      { server },
      snapshotAt && snapshotAt.getTime() / 1000,
    );
  }
}

async function addClusters(add: Add, db: Queries, servers: ServerMetrics[]): Promise<void> {
  const clusterIds = servers.map(({ clusterId }) => clusterId);
  const states = new Map((await totalsByCluster(db, clusterIds)).map((state) => [state.clusterId, state]));
  const unreadable = new Map(servers.map(({ id, unreadableDatabaseCount }) => [id, unreadableDatabaseCount]));
  for (const { id, name, cluster, verdict, findingCounts } of await findServers(db, { isScanned: true })) {
    const labels = { cluster_id: String(cluster.id), server: name };
    add("leafwatch_cluster_status", labels, VERDICT_STATUSES.indexOf(verdict.status));
    add("leafwatch_cluster_blind_spots", labels, blindSpots(verdict.notChecked).length);
    add("leafwatch_cluster_unreadable_databases", labels, unreadable.get(id));
    const state = states.get(cluster.id);
    if (!state) continue;
    add("leafwatch_cluster_indexes", labels, state.indexCount);
    add("leafwatch_cluster_unmeasured_indexes", labels, state.skippedCount);
    add("leafwatch_cluster_index_size_bytes", labels, state.sizeBytes);
    add("leafwatch_cluster_reclaimable_bytes", labels, state.reclaimableBytes);
    add("leafwatch_cluster_database_size_bytes", labels, state.databaseBytes);
    add("leafwatch_cluster_tables", labels, state.tableCount);
    add("leafwatch_cluster_unmeasured_tables", labels, state.unpredictedTableCount);
    add("leafwatch_cluster_table_size_bytes", labels, state.tableBytes);
    add("leafwatch_cluster_table_bloat_bytes", labels, state.tableBloatBytes);
    add("leafwatch_cluster_total_reclaimable_bytes", labels, state.totalReclaimableBytes);
    add("leafwatch_cluster_waiting_findings", labels, verdict.waitingCount);
    for (const severity of SEVERITIES)
      add("leafwatch_cluster_findings", { ...labels, severity }, findingCounts[severity]);
  }
}

async function addWorstIndexes(add: Add, db: Queries): Promise<void> {
  for (const worst of await readWorstIndexes(db, WORST_INDEX_COUNT)) {
    const { clusterId, serverName, database, schema, name, leafDensityPercent } = worst;
    const labels = { cluster_id: String(clusterId), server: serverName, database, schema, index: name };
    add("leafwatch_index_reclaimable_bytes", labels, worst.reclaimableBytes);
    add("leafwatch_index_size_bytes", labels, worst.sizeBytes);
    add("leafwatch_index_leaf_density_ratio", labels, leafDensityPercent && leafDensityPercent / 100);
  }
}

async function addTablesAndDatabases(add: Add, db: Queries): Promise<void> {
  for (const { clusterId, sizeBytes, bloatBytes, ...names } of await readWorstTables(db, WORST_INDEX_COUNT)) {
    const labels = { cluster_id: String(clusterId), ...names };
    add("leafwatch_table_bloat_bytes", labels, bloatBytes);
    add("leafwatch_table_size_bytes", labels, sizeBytes);
  }
  for (const { clusterId, sizeBytes, ...names } of await readLargestDatabases(db, WORST_INDEX_COUNT))
    add("leafwatch_database_size_bytes", { cluster_id: String(clusterId), ...names }, sizeBytes);
}

/** A few series for each server and each cluster, and a fixed number for indexes, tables and databases. */
export const fleetMetrics = defineMetrics(METRICS, async (add, db) => {
  const servers = await readServerMetrics(db);
  addServers(add, servers);
  await addClusters(add, db, servers);
  await addWorstIndexes(add, db);
  await addTablesAndDatabases(add, db);
});
