import { ownScanLedger } from "../../catalog/store/own-scans.ts";
import { saveTableSpaces } from "../../catalog/store/table-states.ts";
import { limitGarbage } from "../../platform/heap.ts";
import { Problem } from "../../platform/model/problem.ts";
import { inPages } from "../../platform/store/bulk.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { RunTask } from "../../runs/execute-run.ts";
import type { Skip } from "../../runs/model.ts";
import { confirmClaim, setCurrent } from "../../runs/store/claims.ts";
import { addCost, countTableVisits, countVisits, type IndexVisit } from "../../runs/store/tally.ts";
import { type AnyCandidate, type Candidate, relationOf } from "../model.ts";
import type { SnapshotSink } from "../snapshot.ts";
import { saveAttempts } from "../store/attempts.ts";
import { noteFullScan, saveProgress } from "../store/prior-states.ts";
import type { VisitSink } from "../visit.ts";
import { SurveyRecorder } from "./survey-recorder.ts";

export function nameOf(candidate: AnyCandidate): string {
  const { database } = candidate;
  const { quotedName } = relationOf(candidate);
  return database.isEntry ? quotedName : `${quotedName} in ${database.name}`;
}

export interface StoringSink extends SnapshotSink, VisitSink {
  idOf(candidate: Candidate): number;
  progressed(candidate: Candidate, fraction: number): Promise<void>;
  /** As `finished`, but a skip never fails the run. */
  counted: VisitSink["finished"];
  /** For what a kind of run stores of its own. */
  save(write: (tx: Queries) => Promise<void>): Promise<void>;
}

/** Stores what a workflow reports, each batch in a transaction that checks the claim. */
export function storingSink({ services, claim, target }: RunTask): StoringSink {
  limitGarbage();
  const { db } = services.store;
  const recorder = new SurveyRecorder(services, claim, target);
  const idOf = (candidate: Candidate): number => recorder.entryOf(candidate).indexId;
  const visit = (candidate: Candidate, skip: Skip | null): IndexVisit => ({
    indexId: idOf(candidate),
    name: nameOf(candidate),
    skip,
  });

  const counted: StoringSink["counted"] = (candidate, skip, cost) =>
    db.$transaction((tx) => countVisits(tx, claim, [visit(candidate, skip)], cost));

  return {
    unreachable: (report) => recorder.unreachable(report),
    reached: (report, node, databases) => recorder.reached(report, node, databases),
    refused: (database, reason) => recorder.refused(database, reason),
    chooseCatalogs: (database) => recorder.chooseCatalogs(database),
    listed: (listing) => recorder.listed(listing),
    listedTables: (listing) => recorder.listedTables(listing),
    damaged: (damage) => recorder.damaged(damage),
    ownScans: ownScanLedger(db, claim.serverId),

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
        for (const page of inPages(results))
          await saveAttempts(
            tx,
            page.map((result) =>
              Object.assign({ runId: claim.id, at }, result, recorder.entryOf(result.candidate)),
            ),
          );
      }),

    startingTable: (candidate) => setCurrent(db, claim, nameOf(candidate), null),

    measuredTables: (results, cost) =>
      db.$transaction(async (tx) => {
        const at = new Date();
        const visits = results.map(({ candidate, skip }) => ({ name: nameOf(candidate), skip }));
        await countTableVisits(tx, claim, visits, cost);
        await saveTableSpaces(
          tx,
          results.map(({ candidate, space, skip }) =>
            Object.assign({ at, space, skip }, recorder.tableEntryOf(candidate)),
          ),
        );
      }),

    idOf,

    progressed: (candidate, fraction) => setCurrent(db, claim, nameOf(candidate), fraction),

    save: (write) =>
      db.$transaction(async (tx) => {
        await confirmClaim(tx, claim);
        await write(tx);
      }),
    counted,
    async finished(candidate, skip, cost) {
      await counted(candidate, skip, cost);
      // A request for one index has failed if that index was skipped, and its user needs the reason.
      if (skip && claim.indexId !== null) throw new Problem("conflict", skip.reason);
    },
  };
}
