import { searchSettingOf } from "../catalog/model/recall.ts";
import { diagnoseCluster } from "../findings/diagnose-cluster.ts";
import { WORST_INDEX_COUNT } from "../fleet/metrics.ts";
import { defineMetrics, gauge } from "../platform/metrics.ts";
import type { RunFeature, RunTask } from "../runs/execute-run.ts";
import { updateHeld } from "../runs/store/claims.ts";
import type { Candidate } from "../snapshots/model.ts";
import { storingSink } from "../snapshots/recording/storing-sink.ts";
import { recallEndpoints } from "./api.ts";
import { measureRecalls, type RecallSink } from "./run.ts";
import { readLowestRecalls, readSearchSettings, saveRecall, vectorIndexIds } from "./store.ts";

/** Runs the workflow with a sink that stores what it finds. */
function work(task: RunTask): Promise<void> {
  const { services, claim, source, spending, signal } = task;
  const { db } = services.store;
  const storing = storingSink(task);
  const { idOf, save } = storing;
  const sink: RecallSink = {
    ...storing,
    async choose(candidates) {
      const turns = new Map((await vectorIndexIds(db, claim.serverId)).map((id, turn) => [id, turn]));
      const turnOf = (candidate: Candidate): number => turns.get(idOf(candidate)) ?? 0;
      const chosen = candidates.filter(
        ({ index }) => claim.indexId !== null || (searchSettingOf(index) && index.isValid),
      );
      // The listing counted every index towards the run's progress.
      await updateHeld(db, claim, { totalCount: { decrement: candidates.length - chosen.length } });
      return chosen.sort((a, b) => turnOf(a) - turnOf(b));
    },
    async applicationSettingOf(candidate) {
      const { applicationSetting, inheritedSetting } = await readSearchSettings(db, idOf(candidate));
      return applicationSetting ?? inheritedSetting;
    },
    recalled: (candidate, recall) => save((tx) => saveRecall(tx, idOf(candidate), recall)),
    // A partition that cannot be measured, such as an empty one, does not end the run for the others.
    finished: (candidate, ...result) =>
      idOf(candidate) === claim.indexId
        ? storing.finished(candidate, ...result)
        : storing.counted(candidate, ...result),
  };
  return measureRecalls(source, spending, sink, signal);
}

const LABELS = ["cluster_id", "server", "database", "schema", "index"] as const;
const LOWEST = `each of the ${WORST_INDEX_COUNT} vector indexes with the lowest recall`;

const metrics = defineMetrics(
  {
    leafwatch_index_recall_ratio: gauge(`The last measured recall, from 0 to 1, of ${LOWEST}.`, LABELS),
    leafwatch_index_recall_timestamp_seconds: gauge("When that recall was measured.", LABELS),
  },
  async (add, db) => {
    for (const { recall, ...labels } of await readLowestRecalls(db, WORST_INDEX_COUNT)) {
      add("leafwatch_index_recall_ratio", labels, recall.recallPercent / 100);
      add("leafwatch_index_recall_timestamp_seconds", labels, Date.parse(recall.measuredAt) / 1000);
    }
  },
);

/** How many of the nearest rows a search through a vector index finds. */
export const recall = {
  title: "Indexes",
  endpoints: recallEndpoints,
  runKinds: {
    recall: {
      work,
      isWorthScheduling: async (db, { id }) => (await vectorIndexIds(db, id)).length > 0,
      conclude: (services, { serverId }) => diagnoseCluster(services, serverId),
    },
  },
  metrics,
  retention: {
    recall_measurements: { part: "events", deletes: ({ rollUps }) => `r.measured_at < ${rollUps}` },
  },
} satisfies RunFeature;
