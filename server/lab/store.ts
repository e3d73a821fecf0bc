import type { Page, PageQuery } from "../platform/model/paging.ts";
import { Problem } from "../platform/model/problem.ts";
import { defineLeases, type Lease } from "../platform/queue/store/lease.ts";
import { fromJson, isUniqueViolation, toIso, toJson } from "../platform/store/columns.ts";
import * as Prisma from "../platform/store/prisma.ts";
import type { Queries } from "../platform/store/store.ts";
import type {
  CellPlan,
  CellResult,
  LabProgress,
  LabRequest,
  LabRunSummary,
  LabStatus,
  Machine,
} from "./model.ts";

const LEASE_SECONDS = 20;

export const LAB_LEASES = defineLeases("lab_runs", {
  durationMs: 1000 * LEASE_SECONDS,
  isOpen: "status = 'running'",
});

export interface StoredCell {
  position: number;
  plan: CellPlan;
  result: CellResult | null;
}

const HAS_DIED = Prisma.sql`status = 'running' AND ${LAB_LEASES.hasLapsed}`;
const LAST_HEARTBEAT = Prisma.raw(`least(held_until - interval '${LEASE_SECONDS} s', now())`);

/** No job watches for a lab whose process has died, so each reader does this first. */
async function markInterrupted(db: Queries): Promise<void> {
  await db.$executeRaw`UPDATE lab_runs SET status = 'interrupted', finished_at = ${LAST_HEARTBEAT}, progress = NULL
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
  const [dead] = await db.$queryRaw<
    { id: number; at: Date }[]
  >`SELECT id, ${LAST_HEARTBEAT} AS at FROM lab_runs WHERE ${HAS_DIED}`;
  const rows = stored.map((row) =>
    row.id === dead?.id ? { ...row, status: "interrupted", finishedAt: dead.at, progress: null } : row,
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
    fix: `Wait for it, or cancel it. One whose process was killed gives way after ${LEASE_SECONDS} seconds.`,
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
): Promise<Lease> {
  const cells = { createMany: { data: plans.map((plan, position) => ({ position, plan: toJson(plan) })) } };
  const description = { request: toJson(request), machine: toJson(machine), postgresVersions: [] };
  const { heldUntil } = LAB_LEASES.claimData();
  return db.labRun
    .create({ data: { status: "running", startedAt: new Date(), heldUntil, ...description, cells } })
    .catch(refuseSecond);
}

/** Its skipped cells are to do again, since what they lacked may have been installed. */
export async function reopenLabRun(db: Queries, id: number): Promise<Lease> {
  const fresh = { finishedAt: null, cancelRequested: false, error: null };
  const [claim] = await db.labRun
    .updateManyAndReturn({
      where: { id, status: { not: "running" } },
      data: { status: "running", ...LAB_LEASES.claimData(), ...fresh },
    })
    .catch(refuseSecond);
  if (!claim) throw anotherIsRunning(`Lab run ${id}`);
  await db.$executeRaw`UPDATE lab_cells SET result = NULL WHERE lab_run_id = ${id} AND result ->> 'skipReason' IS NOT NULL`;
  return claim;
}

/** Renews the lease, or throws `LeaseLost`. True if a cancel has been asked for. */
export async function reportLabProgress(
  db: Queries,
  claim: Lease,
  progress: LabProgress | null,
): Promise<boolean> {
  await LAB_LEASES.renew(db, claim);
  const [row] = await db.$queryRaw<{ isCancelled: boolean }[]>`
    UPDATE lab_runs SET progress = ${progress && JSON.stringify(progress)}::jsonb
    WHERE ${LAB_LEASES.heldBy(claim)} RETURNING cancel_requested AS "isCancelled"`;
  return row?.isCancelled ?? false;
}

export async function saveLabCell(
  db: Queries,
  claim: Lease,
  position: number,
  result: CellResult,
): Promise<void> {
  await db.$executeRaw`UPDATE lab_cells SET result = ${JSON.stringify(result)}::json
    WHERE position = ${position} AND lab_run_id = (SELECT id FROM lab_runs WHERE ${LAB_LEASES.heldBy(claim)})`;
}

export async function noteLabVersion(db: Queries, claim: Lease, version: string): Promise<void> {
  await db.$executeRaw`UPDATE lab_runs SET postgres_versions = postgres_versions || ${version}::text
    WHERE ${LAB_LEASES.heldBy(claim)} AND ${version} <> ALL (postgres_versions)`;
}

export async function finishLabRun(
  db: Queries,
  claim: Lease,
  status: LabStatus,
  error: string | null,
): Promise<void> {
  await db.$executeRaw`UPDATE lab_runs SET status = ${status}, error = ${error}, finished_at = now(), progress = NULL
    WHERE ${LAB_LEASES.heldBy(claim)}`;
}

export async function requestLabCancel(db: Queries, id: number): Promise<void> {
  await db.labRun.updateMany({ where: { id, status: "running" }, data: { cancelRequested: true } });
}

export async function removeLabRun(db: Queries, id: number): Promise<void> {
  await getLabRunSummary(db, id);
  const { count } = await db.labRun.deleteMany({ where: { id, status: { not: "running" } } });
  if (count === 0) throw new Problem("conflict", `Lab run ${id} is under way.`, { fix: "Cancel it first." });
}
