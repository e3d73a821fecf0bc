import type { Hours, Schedule } from "../../platform/model/schedule.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";

// When each server's next run of each kind is due.

export interface Ticks {
  nextSnapshotAt: Date | null;
  nextTimingAt: Date | null;
  nextRecallAt: Date | null;
  nextIntegrityAt: Date | null;
  nextAdvisorAt: Date | null;
}

export interface ScheduledServer extends Ticks {
  id: number;
  schedule: Schedule;
  timingSchedule: Schedule | null;
  timingMaxBytes: number;
  recallSchedule: Schedule | null;
  integritySchedule: Schedule | null;
  advisorSchedule: Schedule | null;
  allowedHours: Hours | null;
}

const SCHEDULED = Prisma.sql`SELECT id, schedule, timing_schedule AS "timingSchedule", budget -> 'allowedHours' AS "allowedHours",
  next_snapshot_at AS "nextSnapshotAt", next_timing_at AS "nextTimingAt", timing_max_bytes::float8 AS "timingMaxBytes",
  recall_schedule AS "recallSchedule", next_recall_at AS "nextRecallAt",
  integrity_schedule AS "integritySchedule", next_integrity_at AS "nextIntegrityAt",
  advisor_schedule AS "advisorSchedule", next_advisor_at AS "nextAdvisorAt" FROM servers`;

/** Of the servers that are not paused. */
export function readSchedules(db: Queries): Promise<ScheduledServer[]> {
  return db.$queryRaw`${SCHEDULED} WHERE NOT paused`;
}

export async function readSchedule(db: Queries, serverId: number): Promise<ScheduledServer | undefined> {
  return (await db.$queryRaw<ScheduledServer[]>`${SCHEDULED} WHERE id = ${serverId}`)[0];
}

export async function dueServerIds(db: Queries, now: Date): Promise<number[]> {
  const rows = await db.$queryRaw<{ id: number }[]>`
    SELECT id FROM servers WHERE NOT paused AND least(next_snapshot_at, next_timing_at, next_recall_at, next_integrity_at, next_advisor_at) <= ${now}`;
  return rows.map(({ id }) => id);
}

/** Locks the row, so that each tick is acted on by one process. Undefined if it is paused, or another has it. */
export async function lockSchedule(tx: Queries, serverId: number): Promise<ScheduledServer | undefined> {
  // Other schedulers skip a locked row and never wait for it, so only a time-out ends a frozen holder.
  await tx.$executeRaw`SET LOCAL idle_in_transaction_session_timeout = '3s'`;
  const rows = await tx.$queryRaw<ScheduledServer[]>`
    ${SCHEDULED} WHERE id = ${serverId} AND NOT paused FOR NO KEY UPDATE SKIP LOCKED`;
  return rows[0];
}

export async function setNextTicks(db: Queries, serverId: number, ticks: Partial<Ticks>): Promise<void> {
  await db.server.update({ where: { id: serverId }, data: ticks });
}
