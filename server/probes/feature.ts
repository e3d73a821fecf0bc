import type { RunFeature, RunTask } from "../runs/execute-run.ts";
import { storingSink } from "../snapshots/recording/storing-sink.ts";
import { probeEndpoints } from "./api.ts";
import { type ProbeSink, probeIndexes } from "./run.ts";
import { saveProbe } from "./store.ts";

function work(task: RunTask): Promise<void> {
  const { source, spending, target, signal } = task;
  const storing = storingSink(task);
  const sink: ProbeSink = {
    ...storing,
    probed: (candidate, probe) => storing.save((tx) => saveProbe(tx, storing.idOf(candidate), probe)),
  };
  return probeIndexes(source, { ...spending, checksDeadRows: target.checksDeadRows }, sink, signal);
}

export const probes = {
  title: "Indexes",
  endpoints: probeEndpoints,
  runKinds: { probe: { work } },
  retention: {
    range_probes: { part: "events", deletes: ({ rollUps }) => `r.measured_at < ${rollUps}` },
  },
} satisfies RunFeature;
