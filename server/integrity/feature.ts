import { diagnoseCluster } from "../findings/diagnose-cluster.ts";
import { defineMetrics, gauge } from "../platform/metrics.ts";
import type { RunFeature } from "../runs/execute-run.ts";
import { integrityEndpoints } from "./api.ts";
import { verifyCommand } from "./command/verify.ts";
import { COVERAGE_PARTS } from "./model.ts";
import { checkIndexes } from "./run.ts";
import { readFleetCoverage, refreshCoverage } from "./store/coverage.ts";
import { storingIntegritySink } from "./storing-sink.ts";
import { TRIGGERS } from "./triggers.ts";

const LABELS = ["cluster_id", "server"] as const;
const STATES = "`full`, `sampled`, `corrupt`, `unchecked` or `never_checked`";

const metrics = defineMetrics(
  {
    leafwatch_integrity_indexes: gauge(`Indexes by their checks for corruption on a node: ${STATES}.`, [
      ...LABELS,
      "state",
    ]),
    leafwatch_integrity_bytes: gauge("The size of those indexes.", [...LABELS, "state"]),
    leafwatch_integrity_oldest_pass_timestamp_seconds: gauge(
      "When the index that has gone longest without a check last passed one.",
      LABELS,
    ),
  },
  async (add, db) => {
    for (const { sums, ...labels } of await readFleetCoverage(db)) {
      for (const part of COVERAGE_PARTS) {
        const state = part === "neverChecked" ? "never_checked" : part;
        add("leafwatch_integrity_indexes", { ...labels, state }, sums[part].indexCount);
        add("leafwatch_integrity_bytes", { ...labels, state }, sums[part].sizeBytes);
      }
      if (sums.oldestPassAt)
        add(
          "leafwatch_integrity_oldest_pass_timestamp_seconds",
          labels,
          Date.parse(sums.oldestPassAt) / 1000,
        );
    }
  },
);

/** Checks indexes for corruption. */
export const integrity = {
  title: "Integrity",
  endpoints: integrityEndpoints,
  commands: verifyCommand,
  runKinds: {
    integrity: {
      work: (task) =>
        checkIndexes(
          task.source,
          { ...task.spending, isFull: task.claim.exact },
          storingIntegritySink(task),
          task.signal,
        ),
      async conclude(services, { serverId }) {
        await refreshCoverage(services.store.db, serverId);
        await diagnoseCluster(services, serverId);
      },
    },
  },
  listeners: TRIGGERS,
  metrics,
  retention: {
    integrity_checks: { part: "events", deletes: ({ rollUps }) => `r.checked_at < ${rollUps}` },
    integrity_states: { part: "current", stays: "Its rows go with their index or their server." },
    integrity_totals: { part: "current", stays: "Its rows go with their server." },
  },
} satisfies RunFeature;
