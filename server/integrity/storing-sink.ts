import { diagnoseCluster } from "../findings/diagnose-cluster.ts";
import type { RunTask } from "../runs/execute-run.ts";
import type { Skip } from "../runs/model.ts";
import { updateHeld } from "../runs/store/claims.ts";
import { addCost, countVisits, type IndexVisit } from "../runs/store/tally.ts";
import type { Candidate } from "../snapshots/model.ts";
import { nameOf, storingSink } from "../snapshots/recording/storing-sink.ts";
import { CONNECTION_LOST, type IntegritySink } from "./run.ts";
import { readProgress, type StateKey, saveCheck, saveProgress } from "./store/checks.ts";
import { refreshCoverage } from "./store/coverage.ts";
import { indexIdsInTurn } from "./store/turns.ts";

/** A diagnosis covers the whole cluster. The first fault gets one at once, and those that follow closely share one. */
const PUBLISH_EVERY_MS = 10_000;

/** After a lock or a time-out, a full check stays due. One that may have crashed its backend is left to a person. */
function isWorthRetrying(skip: Skip | null): boolean {
  return skip?.kind === "error" && skip !== CONNECTION_LOST;
}

/** Stores each check as it ends, and has a fault diagnosed without waiting for the run's end. */
export function storingIntegritySink(task: RunTask): IntegritySink {
  const { services, claim } = task;
  const { db } = services.store;
  const { serverId, serverName, exact: isFull } = claim;
  const storing = storingSink(task);
  const { idOf, save } = storing;
  const keyOf = (candidate: Candidate): StateKey => ({ indexId: idOf(candidate), serverId });
  const visitOf = (candidate: Candidate, skip: Skip | null): IndexVisit => ({
    ...{ indexId: idOf(candidate), name: nameOf(candidate), skip },
  });

  let hasNewFault = false;
  let diagnosedAtMs = Number.NEGATIVE_INFINITY;
  let countedAtMs = performance.now();
  async function publish(): Promise<void> {
    const isLongAgo = (atMs: number): boolean => performance.now() - atMs >= PUBLISH_EVERY_MS;
    const diagnoses = hasNewFault && isLongAgo(diagnosedAtMs);
    if (diagnoses) {
      await diagnoseCluster(services, serverId);
      [hasNewFault, diagnosedAtMs] = [false, performance.now()];
    }
    if (!diagnoses && !isLongAgo(countedAtMs)) return;
    await refreshCoverage(db, serverId);
    countedAtMs = performance.now();
  }

  return {
    ...storing,
    damagedOnlyIn: "table",
    server: { serverId, serverName },
    hasNamedIndexes: claim.indexId !== null,

    async choose(candidates) {
      if (claim.indexId !== null) return candidates;
      const dueOnly = isFull && claim.trigger === "schedule";
      const byId = new Map(candidates.map((candidate) => [idOf(candidate), candidate]));
      const ids = await indexIdsInTurn(db, serverId, { isFull, dueOnly });
      const chosen = ids.flatMap((id) => byId.get(id) ?? []);
      // The listing counted every index towards the run's progress.
      await updateHeld(db, claim, { totalCount: { decrement: candidates.length - chosen.length } });
      return chosen;
    },

    progressOf: (candidate) => readProgress(db, keyOf(candidate)),

    async advanced(candidate, fraction, progress, cost) {
      await storing.progressed(candidate, fraction);
      await save(async (tx) => {
        await addCost(tx, claim, cost);
        if (isFull) await saveProgress(tx, keyOf(candidate), progress);
      });
      await publish();
    },

    async faulted(candidate, soFar) {
      await save((tx) => saveCheck(tx, keyOf(candidate), soFar, false));
      hasNewFault = true;
      await publish();
    },

    async checked({ candidate, check, skip }, cost) {
      await db.$transaction(async (tx) => {
        await countVisits(tx, claim, [visitOf(candidate, skip)], cost);
        if (skip?.kind !== "gone")
          await saveCheck(tx, keyOf(candidate), check, isFull && !isWorthRetrying(skip));
      });
      hasNewFault ||= check.result === "corrupt";
      await publish();
    },

    async postponed(candidates, skip, cost) {
      const visits = candidates.map((candidate) => visitOf(candidate, skip));
      await db.$transaction((tx) => countVisits(tx, claim, visits, cost));
    },
  };
}
