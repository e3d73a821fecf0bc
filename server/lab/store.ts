import type { Page, PageQuery } from "../platform/model/paging.ts";
import { Problem } from "../platform/model/problem.ts";
import { fromJson, isUniqueViolation, toIso, toJson } from "../platform/store/columns.ts";
import * as Prisma from "../platform/store/prisma.ts";
import type { Queries } from "../platform/store/store.ts";
import type { LabRequest } from "./model/request.ts";
import type { CellPlan, CellResult, LabProgress, LabRunSummary, LabStatus, Machine } from "./model/run.ts";

const DEAD_AFTER_SECONDS = 20;

export interface LabClaim {
  id: number;
  attempt: number;
}

export interface StoredCell {
  position: number;
  plan: CellPlan;
  result: CellResult | null;
}

function held(claim: LabClaim): Prisma.LabRunWhereInput {
  return { id: claim.id, attempt: claim.attempt, status: "running" };
}

const HAS_DIED = Prisma.sql`status = 'running' AND seen_at < now() - make_interval(secs => ${DEAD_AFTER_SECONDS})`;

/** Whoever looks first notices that a lab's process has died. */
async function markInterrupted(db: Queries): Promise<void> {
  await db.$executeRaw`UPDATE lab_runs SET status = 'interrupted', finished_at = seen_at, progress = NULL
    WHERE ${HAS_DIED}`;
}

async function summarise(db: Queries, rows: Prisma.LabRunGetPayload<object>[]): Promise<LabRunSummary[]> {
  const counts = await db.labCell.groupBy({
    by: ["labRunId"],
    where: { labRunId: { in: rows.map(({ id }) => id) } },
    _count: { _all: true, result: true },
  });
  return rows.map((row) => {
    const count = counts.find(({ labRunId }) => labRunId === row.id)?._count;
    return {
      id: row.id,
      status: row.status as LabStatus,
      request: fromJson(row.request),
      startedAt: row.startedAt.toISOString(),
      finishedAt: toIso(row.finishedAt),
      cellCount: count?._all ?? 0,
      doneCount: count?.result ?? 0,
      progress: fromJson(row.progress),
      cancelRequested: row.cancelRequested,
      error: row.error,
      machine: fromJson(row.machine),
      postgresVersions: row.postgresVersions,
    };
  });
}

/** Writes nothing, since an export reads it in a read-only transaction. */
export async function listLabRuns(db: Queries, { limit, offset }: PageQuery): Promise<Page<LabRunSummary>> {
  const stored = await db.labRun.findMany({ orderBy: { id: "desc" }, take: limit, skip: offset });
  const [dead] = await db.$queryRaw<{ id: number }[]>`SELECT id FROM lab_runs WHERE ${HAS_DIED}`;
  const rows = stored.map((row) =>
    row.id === dead?.id ? { ...row, status: "interrupted", finishedAt: row.seenAt, progress: null } : row,
  );
  return { items: await summarise(db, rows), total: await db.labRun.count(), limit, offset };
}

export async function getLabRunSummary(db: Queries, id: number): Promise<LabRunSummary> {
  await markInterrupted(db);
  const [summary] = await summarise(db, await db.labRun.findMany({ where: { id } }));
  if (!summary) throw new Problem("not-found", `There is no lab run ${id}.`);
  return summary;
}

export async function listLabCells(db: Queries, labRunId: number): Promise<StoredCell[]> {
  const rows = await db.labCell.findMany({ where: { labRunId }, orderBy: { position: "asc" } });
  return rows.map(({ position, plan, result }) => ({
    position,
    plan: fromJson(plan),
    result: fromJson(result),
  }));
}

/** Null if no lab is running. */
export async function findRunningLab(db: Queries): Promise<Problem | null> {
  await markInterrupted(db);
  const running = await db.labRun.findFirst({ where: { status: "running" } });
  return running && anotherIsRunning(`Lab run ${running.id}`);
}

function anotherIsRunning(name: string): Problem {
  return new Problem("conflict", `${name} is under way, and two at once would measure each other.`, {
    fix: `Wait for it, or cancel it. One whose process was killed gives way after ${DEAD_AFTER_SECONDS} seconds.`,
  });
}

function refuseSecond(error: unknown): never {
  throw isUniqueViolation(error) ? anotherIsRunning("Another lab run") : error;
}

export function createLabRun(
  db: Queries,
  request: LabRequest,
  machine: Machine,
  plans: CellPlan[],
): Promise<LabClaim> {
  const cells = { createMany: { data: plans.map((plan, position) => ({ position, plan: toJson(plan) })) } };
  const description = { request: toJson(request), machine: toJson(machine), postgresVersions: [] };
  return db.labRun
    .create({ data: { status: "running", startedAt: new Date(), ...description, cells } })
    .catch(refuseSecond);
}

/** Its skipped cells are to do again, since what they lacked may have been installed. */
export async function reopenLabRun(db: Queries, id: number): Promise<LabClaim> {
  const fresh = { finishedAt: null, cancelRequested: false, error: null, seenAt: new Date() };
  const [claim] = await db.labRun
    .updateManyAndReturn({
      where: { id, status: { not: "running" } },
      data: { status: "running", attempt: { increment: 1 }, ...fresh },
    })
    .catch(refuseSecond);
  if (!claim) throw anotherIsRunning(`Lab run ${id}`);
  await db.$executeRaw`UPDATE lab_cells SET result = NULL WHERE lab_run_id = ${id} AND result ->> 'skipReason' IS NOT NULL`;
  return claim;
}

/** False if it should stop: it was cancelled, or taken for dead. */
export async function reportLabProgress(
  db: Queries,
  claim: LabClaim,
  progress: LabProgress | null,
): Promise<boolean> {
  const [row] = await db.$queryRaw<{ goesOn: boolean }[]>`
    UPDATE lab_runs SET seen_at = now(), progress = ${progress && JSON.stringify(progress)}::jsonb
    WHERE id = ${claim.id} AND attempt = ${claim.attempt} AND status = 'running'
    RETURNING NOT cancel_requested AS "goesOn"`;
  return row?.goesOn ?? false;
}

export async function saveLabCell(
  db: Queries,
  claim: LabClaim,
  position: number,
  result: CellResult,
): Promise<void> {
  await db.labCell.updateMany({ where: { run: held(claim), position }, data: { result: toJson(result) } });
}

export async function noteLabVersion(db: Queries, claim: LabClaim, version: string): Promise<void> {
  await db.labRun.updateMany({
    where: { ...held(claim), NOT: { postgresVersions: { has: version } } },
    data: { postgresVersions: { push: version } },
  });
}

export async function finishLabRun(
  db: Queries,
  claim: LabClaim,
  status: LabStatus,
  error: string | null,
): Promise<void> {
  await db.labRun.updateMany({
    where: held(claim),
    data: { status, error, finishedAt: new Date(), progress: Prisma.DbNull },
  });
}

export async function requestLabCancel(db: Queries, id: number): Promise<void> {
  await db.labRun.updateMany({ where: { id, status: "running" }, data: { cancelRequested: true } });
}

export async function removeLabRun(db: Queries, id: number): Promise<void> {
  await getLabRunSummary(db, id);
  const { count } = await db.labRun.deleteMany({ where: { id, status: { not: "running" } } });
  if (count === 0) throw new Problem("conflict", `Lab run ${id} is under way.`, { fix: "Cancel it first." });
}
