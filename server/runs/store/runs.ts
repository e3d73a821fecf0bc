import type { Page } from "../../platform/model/paging.ts";
import { Problem } from "../../platform/model/problem.ts";
import { toIso } from "../../platform/store/columns.ts";
import type { Prisma } from "../../platform/store/generated/client.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Run, RunQuery, SkipGroup, SnapshotRequest } from "../model.ts";
import { enqueueRun, WORKER_LEASES } from "./queue.ts";

export const ACTIVE: Prisma.RunWhereInput = { status: { in: ["queued", "running"] } };

const include = { server: { select: { name: true } }, skips: { orderBy: { id: "asc" } } } as const;

function toRun(row: Prisma.RunGetPayload<{ include: typeof include }>): Run {
  const skipsOf = (tables: boolean): SkipGroup[] =>
    row.skips
      .filter(({ isOfTables }) => isOfTables === tables)
      .map(({ kind, reason, count, examples }) => ({
        kind: kind as SkipGroup["kind"],
        reason,
        count,
        examples,
      }));
  return {
    id: Number(row.id),
    serverId: row.serverId,
    serverName: row.server.name,
    kind: row.kind,
    trigger: row.trigger,
    status: row.status,
    indexId: row.indexId,
    exact: row.exact,
    force: row.force,
    usageOnly: row.usageOnly,
    queuedAt: row.queuedAt.toISOString(),
    startedAt: toIso(row.startedAt),
    finishedAt: toIso(row.finishedAt),
    totalCount: row.totalCount,
    measuredCount: row.measuredCount,
    skippedCount: row.skippedCount,
    unchangedCount: row.unchangedCount,
    postponedCount: row.postponedCount,
    skips: skipsOf(false),
    tables: {
      measuredCount: row.measuredTableCount,
      skippedCount: row.skippedTableCount,
      unchangedCount: row.unchangedTableCount,
      postponedCount: row.postponedTableCount,
      skips: skipsOf(true),
    },
    pagesVisited: Number(row.pagesVisited),
    pagesRead: Number(row.pagesRead),
    scanMs: row.scanMs,
    current: row.currentName === null ? null : { name: row.currentName, fraction: row.currentFraction },
    cancelRequested: row.cancelRequested,
    error: row.error,
  };
}

export type RunRequest = Pick<Run, "serverId" | "kind" | "trigger" | "indexId"> & SnapshotRequest;

/** Queues a run with its job, or gives the identical run that is already waiting or under way. */
export async function queueRun(tx: Queries, request: RunRequest): Promise<Run> {
  const { serverId, kind, indexId, exact = false, force = false } = request;
  for (;;) {
    const where = { serverId, kind, indexId, exact, force, cancelRequested: false, ...ACTIVE };
    const active = await tx.run.findFirst({ where, include });
    if (active) return toRun(active);
    const [created] = await tx.run.createManyAndReturn({
      data: { ...request, status: "queued", queuedAt: new Date() },
      skipDuplicates: true,
    });
    // Nothing is created if another request got in between.
    if (!created) continue;
    const run = await getRun(tx, Number(created.id));
    await enqueueRun(tx, run);
    return run;
  }
}

export async function getRun(db: Queries, runId: number): Promise<Run> {
  const row = await db.run.findUnique({ where: { id: runId }, include });
  if (!row)
    throw new Problem("not-found", `There is no run ${runId}.`, { fix: "Its server may have been removed." });
  return toRun(row);
}

export async function listRuns(
  db: Queries,
  { serverId, kind, show, limit, offset }: RunQuery,
): Promise<Page<Run>> {
  const where: Prisma.RunWhereInput = {
    serverId,
    kind,
    status: show === "problems" ? { in: ["failed", "partial"] } : undefined,
  };
  const rows = await db.run.findMany({ where, include, orderBy: { id: "desc" }, take: limit, skip: offset });
  return { items: rows.map(toRun), total: await db.run.count({ where }), limit, offset };
}

/** Each server's active runs and its last whole snapshot that ended by itself, oldest first. */
export async function findCurrentRuns(db: Queries, serverIds: number[]): Promise<Run[]> {
  const ids = await db.$queryRaw<{ id: bigint }[]>`
    SELECT id FROM runs WHERE server_id = ANY (${serverIds}::int[]) AND status IN ('queued', 'running')
    UNION ALL
    SELECT last.id FROM unnest(${serverIds}::int[]) AS server (id), LATERAL (
      SELECT id FROM runs WHERE server_id = server.id AND kind = 'snapshot' AND index_id IS NULL
        AND status IN ('succeeded', 'partial', 'failed')
      ORDER BY id DESC LIMIT 1
    ) AS last`;
  const rows = await db.run.findMany({
    where: { id: { in: ids.map(({ id }) => id) } },
    include,
    orderBy: { id: "asc" },
  });
  return rows.map(toRun);
}

/** A waiting run ends at once. A running one ends when its worker sees the request. */
export async function cancelRuns(db: Queries, which: { id: number } | { serverId: number }): Promise<void> {
  await db.run.updateMany({ where: { ...which, ...ACTIVE }, data: { cancelRequested: true } });
  await db.run.updateMany({
    where: { ...which, status: "queued", attempt: 0 },
    data: { status: "cancelled", finishedAt: new Date() },
  });
}

export interface RunBacklog {
  workerCount: number;
  queuedCount: number;
  runningCount: number;
  /** A run that waits behind another of its server is not late. 0 if none waits. */
  waitSeconds: number;
}

/** The condition is that of a partial index, so that no ended run is read. */
export async function readRunBacklog(db: Queries): Promise<RunBacklog> {
  const [backlog] = await db.$queryRaw<[RunBacklog]>`
    SELECT (SELECT count(*)::int FROM workers WHERE NOT ${WORKER_LEASES.hasLapsed}) AS "workerCount",
      count(*) FILTER (WHERE status = 'queued')::int AS "queuedCount",
      count(*) FILTER (WHERE status = 'running')::int AS "runningCount",
      greatest(extract(epoch FROM now() - min(queued_at) FILTER (WHERE NOT is_busy)), 0)::float8 AS "waitSeconds"
    FROM (
      SELECT status, queued_at, bool_or(status = 'running') OVER (PARTITION BY server_id) AS is_busy
      FROM runs WHERE status IN ('queued', 'running') AND NOT cancel_requested
    ) AS active`;
  return backlog;
}
