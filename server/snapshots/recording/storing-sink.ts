import type { Skip } from "../../catalog/model/listing.ts";
import type { Target } from "../../clusters/store/servers.ts";
import { Problem } from "../../platform/model/problem.ts";
import type { Store } from "../../platform/store/store.ts";
import type { ProbeSink } from "../../probes/run.ts";
import { saveProbe } from "../../probes/store.ts";
import { type Claim, confirmClaim, setCurrent } from "../../runs/store/claims.ts";
import { addCost, countVisits, type Visit } from "../../runs/store/tally.ts";
import { saveProgress } from "../../store/unfinished-scans.ts";
import type { TimingSink } from "../../timings/run.ts";
import { lastTimedAtMs, readPairs, savePair } from "../../timings/store.ts";
import type { Candidate } from "../model.ts";
import type { SnapshotSink } from "../snapshot.ts";
import { saveAttempts } from "../store/attempts.ts";
import { noteFullScan } from "../store/memories.ts";
import { RunLedger } from "./run-ledger.ts";

function nameOf({ database, index }: Candidate): string {
  return database.isEntry ? index.quotedName : `${index.quotedName} in ${database.name}`;
}

/** Stores what a workflow reports, each batch in a transaction that checks the claim. */
export function storingSink(
  store: Store,
  claim: Claim,
  target: Target,
): SnapshotSink & TimingSink & ProbeSink {
  const { db } = store;
  const ledger = new RunLedger(store, claim, target);
  const idOf = (candidate: Candidate): number => ledger.entryOf(candidate).indexId;
  const visit = (candidate: Candidate, skip: Skip | null): Visit => ({
    indexId: idOf(candidate),
    name: nameOf(candidate),
    skip,
  });

  return {
    unreachable: (report) => ledger.unreachable(report),
    reached: (report, node, databases) => ledger.reached(report, node, databases),
    refused: (database, reason) => ledger.refused(database, reason),
    listed: (listing) => ledger.listed(listing),

    starting: (candidate) => setCurrent(db, claim, nameOf(candidate), null),

    startingFullScan: (candidate) => noteFullScan(db, idOf(candidate)),

    advanced: (candidate, progress, cost) =>
      db.$transaction(async (tx) => {
        await setCurrent(tx, claim, nameOf(candidate), progress.done.endBlock / progress.filePages);
        await addCost(tx, claim, cost);
        await saveProgress(tx, idOf(candidate), progress);
      }),

    measured: (results, cost) =>
      db.$transaction(async (tx) => {
        const at = new Date();
        await countVisits(
          tx,
          claim,
          results.map(({ candidate, skip }) => visit(candidate, skip)),
          cost,
        );
        await saveAttempts(
          tx,
          results.map((result) =>
            Object.assign({ runId: claim.id, at }, result, ledger.entryOf(result.candidate)),
          ),
        );
      }),

    async inTimingOrder(candidates) {
      const timedAtMs = await lastTimedAtMs(db, candidates.map(idOf));
      const timeOf = (candidate: Candidate): number => timedAtMs.get(idOf(candidate)) ?? 0;
      return candidates.toSorted((a, b) => timeOf(a) - timeOf(b));
    },

    progressed: (candidate, fraction) => setCurrent(db, claim, nameOf(candidate), fraction),

    async lastFirst(candidate) {
      const [last] = await readPairs(db, idOf(candidate), { maxPoints: 1 });
      return last?.first ?? null;
    },

    paired: (candidate, pair) =>
      db.$transaction(async (tx) => {
        await confirmClaim(tx, claim);
        await savePair(tx, claim.id, idOf(candidate), pair);
      }),

    probed: (candidate, probe) =>
      db.$transaction(async (tx) => {
        await confirmClaim(tx, claim);
        await saveProbe(tx, idOf(candidate), probe);
      }),

    async finished(candidate, skip, cost) {
      await db.$transaction((tx) => countVisits(tx, claim, [visit(candidate, skip)], cost));
      // A request for one index has failed if that index was skipped, and its user needs the reason.
      if (skip && claim.indexId !== null) throw new Problem("conflict", skip.reason);
    },
  };
}
