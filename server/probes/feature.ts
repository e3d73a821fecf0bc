import type { RunFeature, RunTask } from "../runs/execute-run.ts";
import { storingSink } from "../snapshots/recording/storing-sink.ts";
import { probeEndpoints } from "./api.ts";
import { type ProbeSink, probeIndexes } from "./run.ts";
import { saveProbe } from "./store.ts";

/** Runs the workflow with a sink that stores what it finds. */
function work(task: RunTask): Promise<void> {
  const { source, spending, target, signal } = task;
  const storing = storingSink(task);
  const sink: ProbeSink = {
    ...storing,
    probed: (candidate, probe) => storing.save((tx) => saveProbe(tx, storing.idOf(candidate), probe)),
  };
  return probeIndexes(source, { ...spending, checksDeadRows: target.checksDeadRows }, sink, signal);
}

/** The range probe: what a range scan reads of a B-tree now, and what it would read after a rebuild. */
export const probes = {
  title: "Indexes",
  endpoints: probeEndpoints,
  runKinds: { probe: { work } },
  retention: {
    range_probes: { part: "events", deletes: ({ rollUps }) => `r.measured_at < ${rollUps}` },
  },
} satisfies RunFeature;
