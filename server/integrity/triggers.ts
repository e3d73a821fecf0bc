import { readSchedule, setNextTicks } from "../clusters/store/schedules.ts";
import { isWithin } from "../platform/model/schedule.ts";
import type { Queries } from "../platform/store/store.ts";
import { queueRun } from "../runs/store/runs.ts";
import { serverJudged } from "../snapshots/recording/conclude-snapshot.ts";
import {
  collationChanged,
  failedOver,
  indexDamaged,
  indexesReplaced,
} from "../snapshots/recording/events.ts";
import { readIndexChecks, saveCheck } from "./store/checks.ts";
import { refreshCoverage } from "./store/coverage.ts";
import { forgetPasses, hasDueChecks, markDue, nodesWithChecksOn, noteReplaced } from "./store/turns.ts";

// What starts a check, apart from a request and the schedule.

/** A full run that nobody asked for checks only what is due. What it cannot reach waits for the node's next snapshot. */
async function queueDueChecks(tx: Queries, serverId: number): Promise<void> {
  if (!(await hasDueChecks(tx, serverId))) return;
  const hours = (await readSchedule(tx, serverId))?.allowedHours;
  if (hours && !isWithin(hours, new Date())) return;
  await queueRun(tx, { serverId, kind: "integrity", trigger: "schedule", indexId: null, exact: true });
}

/** Only the node that has changed can tell what that did, so a schedule on any node of its cluster counts. */
async function areChecksOn(tx: Queries, serverId: number): Promise<boolean> {
  return (await nodesWithChecksOn(tx, serverId)).length > 0;
}

export const TRIGGERS = [
  serverJudged.listen(async (tx, _, { id, paused }) => {
    await refreshCoverage(tx, id);
    if (!paused) await queueDueChecks(tx, id);
  }),

  indexesReplaced.listen(async (tx, indexIds) => {
    for (const serverId of await noteReplaced(tx, indexIds)) {
      await refreshCoverage(tx, serverId);
      await queueDueChecks(tx, serverId);
    }
  }),

  indexDamaged.listen(async (tx, key, check) => {
    const { nodes } = await readIndexChecks(tx, key.indexId, [{ ...key, name: "" }]);
    // Each snapshot meets the page again, and a check may have found more of them.
    if (nodes[0]?.corruption?.faults.some(({ kind }) => kind === "damaged-page")) return;
    await saveCheck(tx, key, check, false);
    await refreshCoverage(tx, key.serverId);
  }),

  collationChanged.listen(async (tx, serverId, indexIds) => {
    if (!(await areChecksOn(tx, serverId))) return;
    await markDue(tx, serverId, indexIds);
    await queueDueChecks(tx, serverId);
  }),

  failedOver.listen(async (tx, { serverId, databaseId, wasStandby }) => {
    if (!wasStandby) await forgetPasses(tx, serverId, databaseId);
    // The scheduler knows about pauses and allowed hours.
    if (await areChecksOn(tx, serverId)) await setNextTicks(tx, serverId, { nextIntegrityAt: new Date() });
  }),
];
