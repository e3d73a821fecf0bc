import { LeaseLost, updateLeased } from "../../platform/queue/store/lease.ts";
import type { Prisma } from "../../platform/store/generated/client.ts";
import type { Queries, Store } from "../../platform/store/store.ts";
import type { Run, RunStatus } from "../model.ts";
import { enqueueRun, isJobCurrent } from "./queue.ts";
import { ACTIVE, getRun } from "./runs.ts";

// What a worker does to the run that it holds. A run is claimed and fenced like any lease, but is held for as long as
// its worker's lease is: a run's own row stays locked while a large listing is stored, which would stall a heartbeat.

export interface Claim extends Run {
  attempt: number;
}

export function updateHeld(
  db: Queries,
  claim: Claim,
  data: Prisma.RunUpdateManyMutationInput,
): Promise<void> {
  return updateLeased(db.run, claim, { status: "running" as const }, data);
}

/** Null if the run has ended or is gone. */
export async function claimRun(tx: Queries, runId: number): Promise<Claim | null> {
  await tx.run.updateMany({
    where: { id: runId, startedAt: null, ...ACTIVE },
    data: { startedAt: new Date() },
  });
  const [row] = await tx.run.updateManyAndReturn({
    where: { id: runId, ...ACTIVE },
    data: { status: "running", attempt: { increment: 1 } },
  });
  return row ? { ...(await getRun(tx, runId)), attempt: row.attempt } : null;
}

/** Null also if the job was handed on while this worker was frozen: it must not take the run from its successor. */
export async function claimRunOfJob({ db }: Store, runId: number, jobId: string): Promise<Claim | null> {
  return db.$transaction(async (tx) => ((await isJobCurrent(tx, jobId)) ? claimRun(tx, runId) : null));
}

/** Throws `LeaseLost`. It only reads, so it never waits for the run's own transactions. */
export async function isCancelRequested(db: Queries, { id, attempt }: Claim): Promise<boolean> {
  const row = await db.run.findFirst({
    where: { id, attempt, status: "running" },
    select: { cancelRequested: true },
  });
  if (!row) throw new LeaseLost();
  return row.cancelRequested;
}

export function setCurrent(db: Queries, claim: Claim, name: string, fraction: number | null): Promise<void> {
  return updateHeld(db, claim, { currentName: name, currentFraction: fraction });
}

/** Holds the run's row until the transaction ends, so that what else it writes is covered by the claim. */
export function confirmClaim(tx: Queries, claim: Claim): Promise<void> {
  return updateHeld(tx, claim, { attempt: claim.attempt });
}

/** Null if the run never reached its server. */
export async function readReach(
  db: Queries,
  { id }: Claim,
): Promise<(Pick<Run, "usageOnly"> & { clusterId: number }) | null> {
  const [reach = null] = await db.$queryRaw<{ usageOnly: boolean; clusterId: number }[]>`
    SELECT usage_only AS "usageOnly", cluster_id AS "clusterId" FROM runs r JOIN servers s ON s.id = r.server_id
    WHERE r.id = ${id} AND total_count IS NOT NULL`;
  return reach;
}

export type Ending = { status: "done" | "cancelled" } | { status: "failed"; error: string };

export async function finishRun(tx: Queries, claim: Claim, ending: Ending): Promise<RunStatus> {
  const hadFailures = (await tx.run.count({ where: { id: claim.id, failedCount: { gt: 0 } } })) > 0;
  const whenDone = hadFailures ? "partial" : "succeeded";
  const status = ending.status === "done" ? whenDone : ending.status;
  await updateHeld(tx, claim, {
    ...ending,
    status,
    finishedAt: new Date(),
    currentName: null,
    currentFraction: null,
  });
  await tx.runVisit.deleteMany({ where: { runId: claim.id } });
  return status;
}

/** The next worker goes on where this one stopped. */
export async function handBackRun(tx: Queries, claim: Claim): Promise<RunStatus> {
  await updateHeld(tx, claim, { status: "queued", currentName: null, currentFraction: null });
  await enqueueRun(tx, claim);
  return "queued";
}
