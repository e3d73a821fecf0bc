import { Prisma } from "./generated/client.ts";
import type { Queries } from "./store.ts";
import { QUEUE_SCHEMA } from "./version.ts";

export const RUN_TASK = "run";
export interface RunPayload {
  runId: number;
}

const QUEUE = Prisma.raw(QUEUE_SCHEMA);
/** graphile-worker's tries at one job. Only a killed worker or a store that is down uses one up. */
const MAX_ATTEMPTS = 5;
/** A worker whose heartbeat is this old is taken for dead. */
const DEAD_AFTER_SECONDS = 15;

export function serverFlag(serverId: number): string {
  return `server:${serverId}`;
}

/** One queue per server: it never has two of our scans at once. One that was last unreachable goes behind the rest. */
export async function enqueueRun(tx: Queries, run: { id: number; serverId: number }): Promise<void> {
  const payload: RunPayload = { runId: run.id };
  await tx.$executeRaw`SELECT ${QUEUE}.add_job(${RUN_TASK}, ${JSON.stringify(payload)}::json,
    queue_name => ${`server:${run.serverId}`}, job_key => ${`run:${run.id}`}, max_attempts => ${MAX_ATTEMPTS}::int,
    priority => (SELECT count(*)::int FROM servers WHERE id = ${run.serverId} AND report->>'connected' = 'false'),
    flags => ARRAY[${serverFlag(run.serverId)}]::text[])`;
}

export async function recordHeartbeat(db: Queries, workerId: string): Promise<void> {
  await db.$executeRaw`INSERT INTO workers VALUES (${workerId}, now()) ON CONFLICT (id) DO UPDATE SET seen_at = now()`;
}

/** graphile-worker would leave a killed worker's job, and that server's whole queue, locked for four hours. */
export async function releaseDeadWorkers(db: Queries): Promise<void> {
  const cutoff = Prisma.sql`now() - make_interval(secs => ${DEAD_AFTER_SECONDS})`;
  await db.$executeRaw`DELETE FROM workers WHERE seen_at < ${cutoff}`;
  await db.$executeRaw`SELECT ${QUEUE}.force_unlock_workers(array_agg(DISTINCT locked_by)) FROM ${QUEUE}.jobs
    WHERE locked_at < ${cutoff} AND locked_by NOT IN (SELECT id FROM workers) HAVING count(*) > 0`;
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
