// What Leafwatch tells Prometheus. Names, types and labels are public: add to them, and change none.

/** How many indexes of the whole fleet get series of their own. */
export const WORST_INDEX_COUNT = 20;

export interface MetricDefinition {
  type: "gauge" | "counter";
  labels: readonly string[];
  help: string;
}

function gauge<const Label extends string = never>(help: string, labels: readonly Label[] = []) {
  return { type: "gauge", labels, help } as const;
}

function counter<const Label extends string = never>(help: string, labels: readonly Label[] = []) {
  return { type: "counter", labels, help } as const;
}

const SERVER = ["server"] as const;
/** `server` is the scanned node. A plain `cluster` would clash with the label that many set-ups add to all series. */
const CLUSTER = ["cluster_id", "server"] as const;
const INDEX = [...CLUSTER, "database", "schema", "index"] as const;
const WORST = `each of the ${WORST_INDEX_COUNT} indexes that would give back the most`;

export const METRICS = {
  leafwatch_server_info: gauge("Always 1. What a registered server was when it was last reached.", [
    ...CLUSTER,
    "server_id",
    "role",
    "version",
    "source",
  ]),
  leafwatch_server_paused: gauge("1 if the server's schedule is paused.", SERVER),
  leafwatch_server_up: gauge("1 if the last try to connect to the server succeeded.", SERVER),
  leafwatch_server_stale: gauge("1 if two scheduled snapshots in a row have not succeeded.", SERVER),
  leafwatch_server_last_success_timestamp_seconds: gauge(
    "When the server's last whole snapshot that did not fail ended.",
    SERVER,
  ),
  leafwatch_server_pending_cleanups: gauge("Ended operations that may have left something behind.", SERVER),

  leafwatch_cluster_status: gauge(
    "The verdict, as `leafwatch check` exits: 0 OK, 1 warning, 2 critical, 3 unknown.",
    CLUSTER,
  ),
  leafwatch_cluster_blind_spots: gauge("Things that should have been checked, and could not be.", CLUSTER),
  leafwatch_cluster_waiting_findings: gauge("Findings that must last longer before they open.", CLUSTER),
  leafwatch_cluster_indexes: gauge("Indexes in the cluster's watched databases.", CLUSTER),
  leafwatch_cluster_unmeasured_indexes: gauge("Indexes that the last try could not measure.", CLUSTER),
  leafwatch_cluster_unreadable_databases: gauge("Watched databases that could not be listed.", CLUSTER),
  leafwatch_cluster_index_size_bytes: gauge("The size of the cluster's indexes.", CLUSTER),
  leafwatch_cluster_reclaimable_bytes: gauge(
    "What rebuilding the cluster's indexes would give back.",
    CLUSTER,
  ),
  leafwatch_cluster_findings: gauge("Open findings that are neither snoozed nor dismissed.", [
    ...CLUSTER,
    "severity",
  ]),

  leafwatch_index_reclaimable_bytes: gauge(`What a rebuild would give back, for ${WORST}.`, INDEX),
  leafwatch_index_size_bytes: gauge(`The size of ${WORST}.`, INDEX),
  leafwatch_index_leaf_density_ratio: gauge(`The leaf density, from 0 to 1, of ${WORST}.`, INDEX),

  leafwatch_runs_total: counter("Runs that have ended.", ["kind", "status"]),
  leafwatch_operations_total: counter("Operations that have ended.", ["kind", "status"]),
  leafwatch_reclaimed_bytes_total: counter("What the rebuilds of ended operations gave back."),
  leafwatch_alert_deliveries_total: counter("Alert messages that were delivered or given up.", ["status"]),

  leafwatch_active_runs: gauge("Runs that are queued or running.", ["status"]),
  leafwatch_active_operations: gauge("Operations that are queued or running.", ["status"]),
  leafwatch_queue_wait_seconds: gauge("The longest wait of a queued run whose server has none running."),
  leafwatch_pending_alert_deliveries: gauge("Alert messages that wait for an enabled channel."),
  leafwatch_alert_delivery_wait_seconds: gauge("The age of the oldest alert message that waits."),
  leafwatch_workers: gauge("Live workers, the dashboard's own among them."),
  leafwatch_maintenance_paused: gauge("1 if all maintenance is paused."),

  leafwatch_store_size_bytes: gauge("The size of the store's tables, with their indexes."),
  leafwatch_build_info: gauge("Always 1. What the process that answered runs.", ["version", "node_version"]),
  process_start_time_seconds: gauge("When the process that answered started."),
  process_cpu_seconds_total: counter("User and system CPU time of the process that answered."),
  process_resident_memory_bytes: gauge("Resident memory of the process that answered."),
} satisfies Record<string, MetricDefinition>;

export type MetricName = keyof typeof METRICS;
export type MetricLabels<Name extends MetricName> = Record<(typeof METRICS)[Name]["labels"][number], string>;

/** Anyone may ask, so a reason is one of a few fixed words. */
export type Readiness =
  { ready: true } | { ready: false; reason: "store-unavailable" | "store-timeout" | "store-read-only" };
