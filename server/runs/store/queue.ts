import { defineLeases } from "../../platform/queue/store/lease.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import { DEAD_AFTER_SECONDS } from "../../platform/store/silent-sessions.ts";
import type { Queries } from "../../platform/store/store.ts";
import { QUEUE_SCHEMA } from "../../platform/store/version.ts";

export const RUN_TASK = "run";
export interface RunPayload {
  runId: number;
}

const QUEUE = Prisma.raw(QUEUE_SCHEMA);
/** graphile-worker's tries at one job. Only a killed worker or a store that is down uses one up. */
const MAX_ATTEMPTS = 5;

export function serverFlag(serverId: number): string {
  return `server:${serverId}`;
}

export function flaggedServerId(flags: object | null): number {
  return Number(Object.keys(flags ?? {})[0]?.split(":")[1]);
}

/** One queue per server: it never has two of our scans at once. One that was last unreachable goes behind the rest. */
export async function enqueueRun(tx: Queries, run: { id: number; serverId: number }): Promise<void> {
  const payload: RunPayload = { runId: run.id };
  await tx.$executeRaw`SELECT ${QUEUE}.add_job(${RUN_TASK}, ${JSON.stringify(payload)}::json,
    queue_name => ${`server:${run.serverId}`}, job_key => ${`run:${run.id}`}, max_attempts => ${MAX_ATTEMPTS}::int,
    priority => (SELECT count(*)::int FROM servers WHERE id = ${run.serverId} AND report->>'connected' = 'false'),
    flags => ARRAY[${serverFlag(run.serverId)}]::text[])`;
}

/** A worker's lease stands for all the runs that it has claimed. */
export const WORKER_LEASES = defineLeases("workers", { durationMs: 1000 * DEAD_AFTER_SECONDS });

export async function renewWorkerLease(db: Queries, workerId: string): Promise<void> {
  await db.$executeRaw`INSERT INTO workers VALUES (${workerId}, ${WORKER_LEASES.end})
    ON CONFLICT (id) DO UPDATE SET held_until = excluded.held_until`;
}

/**
 * graphile-worker would leave a dead worker's job, and that server's whole queue, locked for four hours. It also lets
 * any worker delete a job by its id. So the job gets a new id, which a frozen worker does not know when it wakes.
 * That needs its private table, which is why package.json names one exact version.
 */
export async function releaseDeadWorkers(db: Queries): Promise<void> {
  await db.$executeRaw`DELETE FROM workers WHERE ${WORKER_LEASES.hasLapsed}`;
  // A new worker can lock a job before its first heartbeat, so the lock itself counts as a lease.
  await db.$executeRaw`
    WITH renumbered AS (
      UPDATE ${QUEUE}._private_jobs SET id = DEFAULT WHERE locked_by IN (
        SELECT locked_by FROM ${QUEUE}.jobs, LATERAL (SELECT ${WORKER_LEASES.end} + (locked_at - now()) AS held_until) AS lease
        WHERE ${WORKER_LEASES.hasLapsed} AND locked_by NOT IN (SELECT id FROM workers))
      RETURNING locked_by
    )
    SELECT ${QUEUE}.force_unlock_workers(array_agg(DISTINCT locked_by)) FROM renumbered HAVING count(*) > 0`;
}

/** False if the job has been handed on since this worker fetched it. */
export async function isJobCurrent(db: Queries, jobId: string): Promise<boolean> {
  return (await db.$queryRaw<unknown[]>`SELECT id FROM ${QUEUE}.jobs WHERE id = ${jobId}::bigint`).length > 0;
}

/** A run whose job has no tries left would otherwise stay active, and block every later one. */
export async function failAbandonedRuns(db: Queries, error: string): Promise<void> {
  await db.$executeRaw`
    WITH abandoned AS (
      UPDATE runs SET status = 'failed', error = ${error}, finished_at = now(), current_name = NULL
      WHERE status IN ('queued', 'running') AND NOT EXISTS (
        SELECT FROM ${QUEUE}.jobs WHERE key = 'run:' || runs.id AND (attempts < max_attempts OR locked_at IS NOT NULL)
      )
      RETURNING id
    )
    DELETE FROM run_visits WHERE run_id IN (SELECT id FROM abandoned)`;
}

/** A backup leaves the queue out, since the runs themselves say what is waiting. */
export async function requeueActiveRuns(db: Queries): Promise<void> {
  const active = await db.run.findMany({ where: { status: { in: ["queued", "running"] } } });
  for (const { id, serverId } of active) await enqueueRun(db, { id: Number(id), serverId });
}

/** graphile-worker puts a retry off by less than a minute, so a longer wait came from a clock that was ahead. */
export async function repairJobTimes(db: Queries): Promise<void> {
  await db.$executeRaw`SELECT ${QUEUE}.reschedule_jobs(array_agg(id), run_at => now()) FROM ${QUEUE}.jobs
    WHERE run_at > now() + interval '5 minutes' AND attempts < max_attempts HAVING count(*) > 0`;
}
