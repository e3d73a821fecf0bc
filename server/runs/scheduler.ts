import {
  dueServerIds,
  lockSchedule,
  readSchedules,
  type ScheduledServer,
  setNextTicks,
  type Ticks,
} from "../clusters/store/schedules.ts";
import { defineEvent, type Services } from "../platform/feature.ts";
import {
  earliestAllowed,
  isTooFarOff,
  isWithin,
  nextOpening,
  nextTick,
  type Schedule,
} from "../platform/model/schedule.ts";
import { periodicJob } from "../platform/queue/repeat.ts";
import type { Queries } from "../platform/store/store.ts";
import { handlerOf } from "./execute-run.ts";
import { repairJobTimes } from "./store/queue.ts";
import { queueRun } from "./store/runs.ts";

const POLL_MS = 500;
const REPAIR_POLL_MS = 10_000;
/** Another process may have set a tick a moment after our `now`. */
const REPAIR_SLACK_MS = 2000;

/** In the order in which they are queued, when several are due. */
const SCHEDULED_RUNS = [
  { kind: "snapshot", schedule: "schedule", tick: "nextSnapshotAt" },
  { kind: "timing", schedule: "timingSchedule", tick: "nextTimingAt" },
  { kind: "recall", schedule: "recallSchedule", tick: "nextRecallAt" },
  { kind: "integrity", schedule: "integritySchedule", tick: "nextIntegrityAt" },
  { kind: "advisor", schedule: "advisorSchedule", tick: "nextAdvisorAt" },
] as const;

/** The next tick counts from the one that was due, so that a schedule does not drift. After missed ticks it counts from now. */
function following(schedule: Schedule, due: Date, now: Date): Date | null {
  const onTime = nextTick(schedule, due);
  return onTime && onTime > now ? onTime : nextTick(schedule, now);
}

/** A tick that finds the last run still active merges into it, so runs never pile up. */
async function queueRunsOf({ features }: Services, tx: Queries, serverId: number, now: Date): Promise<void> {
  const server = await lockSchedule(tx, serverId);
  if (!server) return;
  const { allowedHours } = server;
  for (const { kind, schedule, tick } of SCHEDULED_RUNS) {
    const [own, due] = [server[schedule], server[tick]];
    // A tick without a schedule stands for one run, as after a failover.
    if (!due || due > now) continue;
    if (allowedHours && !isWithin(allowedHours, now)) {
      await setNextTicks(tx, serverId, { [tick]: nextOpening(allowedHours, now) });
      continue;
    }
    if ((await handlerOf(features, { kind })?.isWorthScheduling?.(tx, server)) !== false)
      await queueRun(tx, { serverId, kind, trigger: "schedule", indexId: null });
    await setNextTicks(tx, serverId, { [tick]: own && following(own, due, now) });
  }
}

/** Each server has a transaction of its own, so a scheduler that freezes holds up one at most. */
export async function queueDueRuns(services: Services, now: Date): Promise<void> {
  const { db } = services.store;
  for (const serverId of await dueServerIds(db, now))
    await db.$transaction((tx) => queueRunsOf(services, tx, serverId, now));
}

function repairedTicks(server: ScheduledServer): Partial<Ticks> {
  const { allowedHours } = server;
  const [now, soon] = [new Date(), new Date(Date.now() + REPAIR_SLACK_MS)];
  const ticks: Partial<Ticks> = {};
  for (const { schedule, tick } of SCHEDULED_RUNS)
    if (isTooFarOff(server[tick], server[schedule], allowedHours, soon))
      ticks[tick] = earliestAllowed(allowedHours, now);
  return ticks;
}

/** A store can hold times from a clock that was ahead. Each listener ends the waits that this has stretched. */
export const repairingTimes = defineEvent<[db: Queries]>();

/** Makes due what a clock that was ahead has put off. */
export async function repairSchedules(services: Services): Promise<void> {
  const { db } = services.store;
  for (const seen of await readSchedules(db)) {
    if (Object.keys(repairedTicks(seen)).length === 0) continue;
    await db.$transaction(async (tx) => {
      const server = await lockSchedule(tx, seen.id);
      if (server) await setNextTicks(tx, server.id, repairedTicks(server));
    });
  }
  await repairJobTimes(db);
  await repairingTimes.emit(services, db);
}

export const SCHEDULER_JOBS = [
  periodicJob("The scheduler", POLL_MS, (services) => queueDueRuns(services, new Date())),
  periodicJob("Repairing schedules", REPAIR_POLL_MS, repairSchedules),
];
