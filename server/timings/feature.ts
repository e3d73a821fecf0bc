import type { RunFeature, RunTask } from "../runs/execute-run.ts";
import { updateHeld } from "../runs/store/claims.ts";
import type { Candidate } from "../snapshots/model.ts";
import { storingSink } from "../snapshots/recording/storing-sink.ts";
import { timingEndpoints } from "./api.ts";
import { type TimingPlan, type TimingSink, timeIndexes } from "./run.ts";
import { isWorthScheduling, REQUESTED_PAIRS, SCHEDULED_PAIRS } from "./selection.ts";
import { selectWithin } from "./server-timings.ts";
import { readStreamable } from "./store/indexes.ts";
import { lastTimedAtMs, readPairs, savePair } from "./store/pairs.ts";

interface Choice extends Pick<TimingPlan, "pairCount" | "maxBytes"> {
  /** In the order of timing. */
  indexIds: number[];
}

async function chooseIndexes({ services, claim, target, spending }: RunTask): Promise<Choice> {
  if (claim.indexId !== null)
    return { indexIds: [claim.indexId], pairCount: REQUESTED_PAIRS, maxBytes: null };
  const { db } = services.store;
  const streamable = await readStreamable(db, claim.serverId);
  if (claim.trigger === "request") return { ...selectWithin(spending.budget, streamable), maxBytes: null };
  // Longest untimed first, so that a short budget still reaches every index in turn.
  const indexIds = streamable?.indexes.map(({ id }) => id) ?? [];
  const timedAtMs = await lastTimedAtMs(db, indexIds);
  indexIds.sort((a, b) => (timedAtMs.get(a) ?? 0) - (timedAtMs.get(b) ?? 0));
  return { indexIds, pairCount: SCHEDULED_PAIRS, maxBytes: target.timingMaxBytes };
}

async function work(task: RunTask): Promise<void> {
  const { services, claim, source, spending, signal } = task;
  const { db } = services.store;
  const storing = storingSink(task);
  const { idOf, save } = storing;
  const { indexIds, pairCount, maxBytes } = await chooseIndexes(task);
  const sink: TimingSink = {
    ...storing,
    async choose(candidates) {
      const byId = new Map(candidates.map((candidate) => [idOf(candidate), candidate]));
      const chosen = indexIds.flatMap((id): Candidate | [] => byId.get(id) ?? []);
      // The listing counted every index towards the run's progress.
      await updateHeld(db, claim, { totalCount: { decrement: candidates.length - chosen.length } });
      return chosen;
    },
    lastFirst: async (candidate) =>
      (await readPairs(db, idOf(candidate), { maxPoints: 1 }))[0]?.first ?? null,
    paired: (candidate, pair) => save((tx) => savePair(tx, claim.id, idOf(candidate), pair)),
  };
  return timeIndexes(source, { ...spending, pairCount, maxBytes }, sink, signal);
}

export const timings = {
  title: "Indexes",
  endpoints: timingEndpoints,
  runKinds: {
    timing: {
      work,
      isWorthScheduling: async (db, { id, timingMaxBytes }) =>
        isWorthScheduling(await readStreamable(db, id), timingMaxBytes),
    },
  },
  retention: {
    timing_pairs: { part: "events", dropsPartitionsBefore: "rollUps" },
  },
} satisfies RunFeature;
