import { clusterIdOf } from "../clusters/store/servers.ts";
import { groupBy } from "../platform/model/grouping.ts";
import { Problem } from "../platform/model/problem.ts";
import type { RunTask } from "../runs/execute-run.ts";
import { setCurrent, updateHeld } from "../runs/store/claims.ts";
import { addCost, noteSkips } from "../runs/store/tally.ts";
import { storingSink } from "../snapshots/recording/storing-sink.ts";
import type { AdviceSink } from "./advisor/run.ts";
import type { DatabaseAdvice } from "./model.ts";
import { accessProblem } from "./statements/read.ts";
import { recordStatements } from "./statements/record.ts";
import { databasesInTurn, saveAdvice } from "./store/advice.ts";
import { readStatements } from "./store/statements.ts";
import { readWindow } from "./store/window.ts";

const NO_ADVICE: DatabaseAdvice = { suggestions: [], unplanned: [], served: [] };

/** Gives the advisor the stored workload of all nodes, and stores its advice a database at a time. A run counts statements. */
export function storingAdviceSink(task: RunTask): AdviceSink {
  const { services, claim, target } = task;
  const { db } = services.store;
  const storing = storingSink(task);
  const databaseIds = new Map<number, number>();
  let clusterId = 0;
  let isRecorded = false;

  return {
    ...storing,

    async reached(report, node, databases) {
      if (!target.readsStatements)
        throw new Problem(
          "conflict",
          "The reading of pg_stat_statements has been turned off for this server.",
        );
      const watched = await storing.reached(report, node, databases);
      clusterId = await clusterIdOf(db, claim.serverId);
      for (const { oid, id } of await databasesInTurn(db, clusterId)) databaseIds.set(oid, id);
      // A run that was taken over starts again.
      await updateHeld(db, claim, { measuredCount: 0, skippedCount: 0, postponedCount: 0 });
      return [...databaseIds.keys()].flatMap((oid) => watched.filter((database) => database.oid === oid));
    },

    async listed(listing) {
      const { length } = await storing.listed(listing);
      await updateHeld(db, claim, { totalCount: { decrement: length } });
      return [];
    },

    async workloadOf({ session, listing: { database } }) {
      if (!isRecorded) {
        const obstacle = await recordStatements(task, session);
        if (obstacle) throw accessProblem(obstacle);
        await session.use(database);
        isRecorded = true;
      }
      const databaseId = databaseIds.get(database.oid) ?? 0;
      const window = await readWindow(db, clusterId);
      if (!window) return null;
      const workload = { window, statements: await readStatements(db, databaseId, window) };
      if (workload.statements.length === 0) {
        await storing.save((tx) => saveAdvice(tx, databaseId, workload, NO_ADVICE, new Date()));
        return null;
      }
      await updateHeld(db, claim, { totalCount: { increment: workload.statements.length } });
      await setCurrent(db, claim, `the statements of ${database.name}`, null);
      return workload;
    },

    advised: (database, workload, advice, cost) =>
      storing.save(async (tx) => {
        const visits = advice.unplanned.map(({ queryId, reason, reasonKind }) => ({
          name: `queryid ${queryId}`,
          skip: { kind: reasonKind === "budget" ? "postponed" : "limit", reason } as const,
        }));
        const byKind = groupBy(visits, ({ skip }) => skip.kind);
        await addCost(tx, claim, cost);
        await updateHeld(tx, claim, {
          measuredCount: { increment: workload.statements.length - visits.length },
          skippedCount: { increment: byKind.get("limit")?.length ?? 0 },
          postponedCount: { increment: byKind.get("postponed")?.length ?? 0 },
        });
        await noteSkips(tx, claim, visits);
        await saveAdvice(tx, databaseIds.get(database.oid) ?? 0, workload, advice, new Date());
      }),
  };
}
