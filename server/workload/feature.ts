import { clusterIdOf } from "../clusters/store/servers.ts";
import { diagnoseCluster } from "../findings/diagnose-cluster.ts";
import { withLink } from "../platform/connections/link.ts";
import type { RunFeature } from "../runs/execute-run.ts";
import { indexesChanged, snapshotTaken } from "../snapshots/recording/events.ts";
import { adviseServer } from "./advisor/run.ts";
import { workloadEndpoints } from "./api.ts";
import { proofEndpoints } from "./proof/api.ts";
import { proveChanges } from "./proof/prove.ts";
import { noteChanges } from "./proof/store.ts";
import { recordStatements, statementsRecorded } from "./statements/record.ts";
import { readClusterWorkload } from "./store/nodes.ts";
import { hastenFirstAdvice } from "./store/readings.ts";
import { WORKLOAD_RETENTION } from "./store/retention.ts";
import { storingAdviceSink } from "./storing-sink.ts";

/** The statements that a server runs, and the indexes that they use and lack. */
export const workload = {
  title: "Workload",
  endpoints: { ...workloadEndpoints, ...proofEndpoints },
  runKinds: {
    advisor: {
      work: (task) =>
        adviseServer(
          task.source,
          { ...task.spending, storageBudgetBytes: null },
          storingAdviceSink(task),
          task.signal,
        ),
      isWorthScheduling: async (db, { id }) =>
        (await readClusterWorkload(db, await clusterIdOf(db, id))).advisorId === id,
      conclude: (services, { serverId }) => diagnoseCluster(services, serverId),
    },
  },
  listeners: [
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
