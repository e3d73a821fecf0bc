import {
  dueServerIds,
  lockSchedule,
  readSchedules,
  type ScheduledServer,
  setNextTicks,
  type Ticks,
} from "../clusters/store/schedules.ts";
import type { Services, Stoppable } from "../platform/feature.ts";
import {
  earliestAllowed,
  isTooFarOff,
  isWithin,
  nextOpening,
  nextTick,
  type Schedule,
} from "../platform/model/schedule.ts";
import { repeat } from "../platform/queue/repeat.ts";
import { endStretchedWaits } from "../platform/store/future-times.ts";
import type { Queries, Store } from "../platform/store/store.ts";
import { queueRun } from "./store/runs.ts";

const POLL_MS = 500;
const REPAIR_POLL_MS = 10_000;
/** Another process may have set a tick a moment after our `now`. */
const REPAIR_SLACK_MS = 2000;

/** Keeps the beat of a schedule that is on time, and restarts it from now after ticks were missed. */
function following(schedule: Schedule, due: Date, now: Date): Date | null {
  const onBeat = nextTick(schedule, due);
  return onBeat && onBeat > now ? onBeat : nextTick(schedule, now);
}

/** A tick that finds the last run still active merges into it, so runs never pile up. */
async function queueRunsOf(tx: Queries, serverId: number, now: Date): Promise<void> {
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
  const request = { serverId, trigger: "schedule", indexId: null } as const;
  if (nextSnapshotAt && nextSnapshotAt <= now) {
    await queueRun(tx, { ...request, kind: "snapshot" });
    await setNextTicks(tx, serverId, { nextSnapshotAt: following(schedule, nextSnapshotAt, now) });
  }
  if (timingSchedule && nextTimingAt && nextTimingAt <= now) {
    await queueRun(tx, { ...request, kind: "timing" });
    await setNextTicks(tx, serverId, { nextTimingAt: following(timingSchedule, nextTimingAt, now) });
  }
}

/** Each server has a transaction of its own, so a scheduler that freezes holds up one at most. */
export async function queueDueRuns({ db }: Store, now: Date): Promise<void> {
  for (const serverId of await dueServerIds(db, now))
    await db.$transaction((tx) => queueRunsOf(tx, serverId, now));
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

/** Makes due what a clock that was ahead has put off. */
export async function repairSchedules({ db }: Store): Promise<void> {
  for (const seen of await readSchedules(db)) {
    if (Object.keys(repairedTicks(seen)).length === 0) continue;
    await db.$transaction(async (tx) => {
      const server = await lockSchedule(tx, seen.id);
      if (server) await setNextTicks(tx, server.id, repairedTicks(server));
    });
  }
  await endStretchedWaits(db);
}

export function startScheduler({ store, log }: Services): Stoppable {
  const parts = [
    repeat("The scheduler", POLL_MS, log, () => queueDueRuns(store, new Date())),
    repeat("Repairing schedules", REPAIR_POLL_MS, log, () => repairSchedules(store)),
  ];
  return { stop: async () => void (await Promise.all(parts.map((part) => part.stop()))) };
}
