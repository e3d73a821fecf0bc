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
import type { RunKind } from "./model.ts";
import { repairJobTimes } from "./store/queue.ts";
import { queueRun } from "./store/runs.ts";

const POLL_MS = 500;
const REPAIR_POLL_MS = 10_000;
/** Another process may have set a tick a moment after our `now`. */
const REPAIR_SLACK_MS = 2000;

/** The next tick counts from the one that was due, so that a schedule does not drift. After missed ticks it counts from now. */
function following(schedule: Schedule, due: Date, now: Date): Date | null {
  const onTime = nextTick(schedule, due);
  return onTime && onTime > now ? onTime : nextTick(schedule, now);
}

/** A tick that finds the last run still active merges into it, so runs never pile up. */
async function queueRunsOf({ features }: Services, tx: Queries, serverId: number, now: Date): Promise<void> {
  const server = await lockSchedule(tx, serverId);
  if (!server) return;
  const { schedule, nextSnapshotAt, timingSchedule, nextTimingAt, allowedHours } = server;
  if (allowedHours && !isWithin(allowedHours, now)) {
    const held = (at: Date | null): Date | null => (at && at <= now ? nextOpening(allowedHours, now) : at);
    return setNextTicks(tx, serverId, {
      nextSnapshotAt: held(nextSnapshotAt),
      nextTimingAt: held(nextTimingAt),
    });
  }
  const queue = async (kind: RunKind): Promise<void> => {
    if ((await handlerOf(features, { kind })?.isWorthScheduling?.(tx, server)) === false) return;
    await queueRun(tx, { serverId, kind, trigger: "schedule", indexId: null });
  };
  if (nextSnapshotAt && nextSnapshotAt <= now) {
    await queue("snapshot");
    await setNextTicks(tx, serverId, { nextSnapshotAt: following(schedule, nextSnapshotAt, now) });
  }
  if (timingSchedule && nextTimingAt && nextTimingAt <= now) {
    await queue("timing");
    await setNextTicks(tx, serverId, { nextTimingAt: following(timingSchedule, nextTimingAt, now) });
  }
}

/** Each server has a transaction of its own, so a scheduler that freezes holds up one at most. */
export async function queueDueRuns(services: Services, now: Date): Promise<void> {
  const { db } = services.store;
  for (const serverId of await dueServerIds(db, now))
    await db.$transaction((tx) => queueRunsOf(services, tx, serverId, now));
}

function repairedTicks(server: ScheduledServer): Partial<Ticks> {
  const { schedule, nextSnapshotAt, timingSchedule, nextTimingAt, allowedHours } = server;
  const [now, soon] = [new Date(), new Date(Date.now() + REPAIR_SLACK_MS)];
  const ticks: Partial<Ticks> = {};
  if (isTooFarOff(nextSnapshotAt, schedule, allowedHours, soon))
    ticks.nextSnapshotAt = earliestAllowed(allowedHours, now);
  if (isTooFarOff(nextTimingAt, timingSchedule, allowedHours, soon))
    ticks.nextTimingAt = earliestAllowed(allowedHours, now);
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
