import type { RunFeature, RunTask } from "../runs/execute-run.ts";
import type { Candidate } from "../snapshots/model.ts";
import { storingSink } from "../snapshots/recording/storing-sink.ts";
import { timingEndpoints } from "./api.ts";
import { type TimingSink, timeIndexes } from "./run.ts";
import { lastTimedAtMs, readPairs, savePair } from "./store.ts";

/** Even numbers, so that each run has both orders equally often. */
const REQUESTED_PAIRS = 6;
const SCHEDULED_PAIRS = 2;

function work(task: RunTask): Promise<void> {
  const { services, claim, target, source, spending, signal } = task;
  const { db } = services.store;
  const storing = storingSink(task);
  const { idOf, save } = storing;
  const sink: TimingSink = {
    ...storing,
    async inTimingOrder(candidates) {
      const timedAtMs = await lastTimedAtMs(db, candidates.map(idOf));
      const timeOf = (candidate: Candidate): number => timedAtMs.get(idOf(candidate)) ?? 0;
      return candidates.toSorted((a, b) => timeOf(a) - timeOf(b));
    },
    lastFirst: async (candidate) =>
      (await readPairs(db, idOf(candidate), { maxPoints: 1 }))[0]?.first ?? null,
    paired: (candidate, pair) => save((tx) => savePair(tx, claim.id, idOf(candidate), pair)),
  };
  const plan =
    claim.trigger === "schedule"
      ? { pairCount: SCHEDULED_PAIRS, maxBytes: target.timingMaxBytes }
      : { pairCount: REQUESTED_PAIRS, maxBytes: null };
  return timeIndexes(source, { ...spending, ...plan }, sink, signal);
}

export const timings = {
  title: "Indexes",
  endpoints: timingEndpoints,
  runKinds: { timing: { work } },
  retention: {
    timing_pairs: { part: "events", dropsPartitionsBefore: "rollUps" },
  },
} satisfies RunFeature;
