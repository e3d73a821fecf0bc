import { clusterIdOf } from "../clusters/store/servers.ts";
import { diagnoseCluster } from "../findings/diagnose-cluster.ts";
import { serverChanged } from "../fleet/server-writes.ts";
import { withLink } from "../platform/connections/link.ts";
import { defineMetrics, gauge } from "../platform/metrics.ts";
import type { RunFeature } from "../runs/execute-run.ts";
import { indexesChanged, snapshotTaken } from "../snapshots/recording/events.ts";
import { adviseCommand } from "./advisor/command/advise.ts";
import { adviseServer } from "./advisor/run.ts";
import { workloadEndpoints } from "./api.ts";
import { proofEndpoints } from "./proof/api.ts";
import { proveChanges } from "./proof/prove.ts";
import { noteChanges } from "./proof/store.ts";
import { recordStatements, statementsRecorded } from "./statements/record.ts";
import { recordUpdatedColumns } from "./statements/updated-columns.ts";
import { readAdviceTotals, readReadingTimes } from "./store/metrics.ts";
import { areFindingsOutdated, readClusterWorkload } from "./store/nodes.ts";
import { hastenFirstAdvice } from "./store/readings.ts";
import { WORKLOAD_RETENTION } from "./store/retention.ts";
import { storingAdviceSink } from "./storing-sink.ts";

const LABELS = ["cluster_id", "server"] as const;

const metrics = defineMetrics(
  {
    leafwatch_statements_read_timestamp_seconds: gauge(
      "When a node's pg_stat_statements was last read.",
      LABELS,
    ),
    leafwatch_advice_timestamp_seconds: gauge(
      "When the advisor last finished a database of the cluster.",
      LABELS,
    ),
    leafwatch_suggested_indexes: gauge("Indexes that the advisor suggests.", LABELS),
    leafwatch_unplanned_workload_ratio: gauge(
      "The share of the statements' time, from 0 to 1, that it could not plan.",
      LABELS,
    ),
  },
  async (add, db) => {
    for (const { readAt, ...labels } of await readReadingTimes(db))
      add("leafwatch_statements_read_timestamp_seconds", labels, readAt.getTime() / 1000);
    for (const { advisedAt, suggestionCount, unplannedShare, ...labels } of await readAdviceTotals(db)) {
      add("leafwatch_advice_timestamp_seconds", labels, advisedAt.getTime() / 1000);
      add("leafwatch_suggested_indexes", labels, suggestionCount);
      add("leafwatch_unplanned_workload_ratio", labels, unplannedShare);
    }
  },
);

/** The statements that a server runs, and the indexes that they use and lack. */
export const workload = {
  title: "Workload",
  commands: adviseCommand,
  endpoints: { ...workloadEndpoints, ...proofEndpoints },
  runKinds: {
    advisor: {
      work: (task) =>
        adviseServer(
          task.source,
          { ...task.spending, storageBudgetBytes: task.target.advisorMaxBytes },
          storingAdviceSink(task),
          task.signal,
        ),
      isWorthScheduling: async (db, { id }) =>
        (await readClusterWorkload(db, await clusterIdOf(db, id))).advisorId === id,
      conclude: (services, { serverId }) => diagnoseCluster(services, serverId),
    },
  },
  metrics,
  listeners: [
    serverChanged.listen(async ({ id, cluster }, services) => {
      if (await areFindingsOutdated(services.store.db, cluster.id)) await diagnoseCluster(services, id);
    }),
    statementsRecorded.listen(recordUpdatedColumns),
    indexesChanged.listen(noteChanges),
    statementsRecorded.listen(proveChanges),
    snapshotTaken.listen(async (task, { store }) => {
      if (!task.target.readsStatements) return;
      const obstacle = await withLink(task.source, task.signal, (link) => recordStatements(task, link));
      if (!obstacle) await hastenFirstAdvice(store.db, task.claim.serverId);
    }),
  ],
  retention: WORKLOAD_RETENTION,
} satisfies RunFeature;
