import type { Prisma } from "../../platform/store/generated/client.ts";
import type { Queries, Store } from "../../platform/store/store.ts";
import type { Run, RunStatus } from "../model.ts";
import { enqueueRun, isJobCurrent } from "./queue.ts";
import { ACTIVE, getRun } from "./runs.ts";

// What a worker does to the run that it holds. Every write names the attempt, so a worker that was
// taken for dead and comes back can store nothing twice.

export interface Claim extends Run {
  attempt: number;
}

/** The run was taken over by another worker, or its server was removed. */
export class ClaimLost extends Error {}

function held({ id, attempt }: Claim): Prisma.RunWhereInput {
  return { id, attempt, status: "running" };
}

export async function updateHeld(
  db: Queries,
  claim: Claim,
  data: Prisma.RunUpdateManyMutationInput,
): Promise<void> {
  const { count } = await db.run.updateMany({ where: held(claim), data });
  if (count === 0) throw new ClaimLost();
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

/** Null also for a worker that froze with the job in its hand: it must not take the run from its successor. */
export async function claimRunOfJob({ db }: Store, runId: number, jobId: string): Promise<Claim | null> {
  return db.$transaction(async (tx) => ((await isJobCurrent(tx, jobId)) ? claimRun(tx, runId) : null));
}

export async function shouldStop(db: Queries, claim: Claim): Promise<boolean> {
  return (await db.run.count({ where: { ...held(claim), cancelRequested: false } })) === 0;
}

export function setCurrent(db: Queries, claim: Claim, name: string, fraction: number | null): Promise<void> {
  return updateHeld(db, claim, { currentName: name, currentFraction: fraction });
}

/** Holds the run's row until the transaction ends, so that what else it writes is covered by the claim. */
export function confirmClaim(tx: Queries, claim: Claim): Promise<void> {
  return updateHeld(tx, claim, { attempt: claim.attempt });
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
