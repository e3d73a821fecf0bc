import { lockClusters } from "../../clusters/store/locks.ts";
import { defineLeases, type Lease, updateLeased } from "../../platform/queue/store/lease.ts";
import { fromJson, toJson, toNullableJson } from "../../platform/store/columns.ts";
import type { Prisma } from "../../platform/store/generated/client.ts";
import { DEAD_AFTER_SECONDS } from "../../platform/store/silent-sessions.ts";
import type { Queries, Store } from "../../platform/store/store.ts";
import { resultOf } from "../checks/cost.ts";
import type {
  BuildOrder,
  CleanUp,
  Operation,
  OperationEnding,
  OperationPreview,
  OperationProgress,
} from "../model/operation.ts";
import type { Intent } from "../model/server-state.ts";
import { getOperation } from "./operations.ts";

// What a worker does to the operation that it holds. It records each statement before sending it, so one that has
// lost its lease sends nothing more.

/** A pending clean-up keeps its lease until its next try, for at most this long. */
export const LONGEST_RETRY_MS = 60_000;

export const OPERATION_LEASES = defineLeases("operations", {
  durationMs: 1000 * DEAD_AFTER_SECONDS,
  longestMs: LONGEST_RETRY_MS,
});

export interface OperationClaim extends Lease {
  /** As it stood. Unless it was `queued`, only its clean-up is left to do. */
  operation: Operation;
  isDryRun: boolean;
  intent: Intent | null;
  /** Null unless it is a build. */
  order: BuildOrder | null;
}

/** What a dead worker left, a clean-up whose next try is due, or the first in line on an idle cluster. */
async function findDue(db: Queries): Promise<{ id: number; serverId: number } | undefined> {
  const [due] = await db.$queryRaw<{ id: number; serverId: number }[]>`
    WITH unfinished AS (
      SELECT o.id, o.server_id, o.status, o.held_until, v.cluster_id FROM operations o JOIN servers v ON v.id = o.server_id
      WHERE o.status IN ('queued', 'running') OR o.intent IS NOT NULL
    )
    SELECT id, server_id AS "serverId" FROM unfinished WHERE ${OPERATION_LEASES.hasLapsed}
      OR status = 'queued' AND cluster_id NOT IN (SELECT cluster_id FROM unfinished WHERE status = 'running')
    ORDER BY id LIMIT 1`;
  return due;
}

export async function claimOperation({ db }: Store): Promise<OperationClaim | null> {
  const due = await findDue(db);
  if (!due) return null;
  const { id, serverId } = due;
  return db.$transaction(async (tx) => {
    await lockClusters(tx, serverId);
    // A worker that was only late may be recording its result.
    await tx.$executeRaw`SELECT FROM operations WHERE id = ${id} FOR UPDATE`;
    if ((await findDue(tx))?.id !== id) return null;
    const operation = await getOperation(tx, id);
    const start = operation.status === "queued" && { status: "running", startedAt: new Date() };
    const { attempt, isDryRun, intent, buildOrder } = await tx.operation.update({
      where: { id },
      data: { ...OPERATION_LEASES.claimData(), ...start },
    });
    return {
      id,
      attempt,
      operation,
      isDryRun,
      order: fromJson<BuildOrder | null>(buildOrder),
      intent: fromJson<Intent | null>(intent),
    };
  });
}

function updateHeld(db: Queries, lease: Lease, data: Prisma.OperationUpdateManyMutationInput): Promise<void> {
  return updateLeased(db.operation, lease, {}, data);
}

/** Holds the row until the transaction ends, so that what else it writes is covered by the claim. */
export function confirmOperationClaim(tx: Queries, claim: OperationClaim): Promise<void> {
  return updateHeld(tx, claim, { attempt: claim.attempt });
}

/** Renews the lease. Gives the reason of a cancel, if one has been asked for. */
export async function keepClaim(
  db: Queries,
  claim: OperationClaim,
  progress: OperationProgress | null,
): Promise<string | null> {
  await OPERATION_LEASES.renew(db, claim);
  const [row] = await db.operation.updateManyAndReturn({
    where: { id: claim.id, attempt: claim.attempt, status: "running" },
    data: { progress: toNullableJson(progress) },
    select: { cancelRequested: true, reason: true },
  });
  return row?.cancelRequested ? row.reason : null;
}

export function saveIntent(db: Queries, claim: OperationClaim, intent: Intent | null): Promise<void> {
  return updateHeld(db, claim, { intent: toNullableJson(intent) });
}

export function savePreview(db: Queries, claim: OperationClaim, preview: OperationPreview): Promise<void> {
  const renamed = claim.order && { buildOrder: toJson({ ...claim.order, quotedName: preview.quotedName }) };
  return updateHeld(db, claim, { preview: toJson(preview), ...resultOf(preview), ...renamed });
}

export function saveEnding(tx: Queries, claim: OperationClaim, ending: OperationEnding): Promise<void> {
  return updateHeld(tx, claim, { ...ending, finishedAt: new Date(), progress: toNullableJson(null) });
}

export async function saveCleanUp(tx: Queries, claim: OperationClaim, cleanUp: CleanUp): Promise<void> {
  const { status, summary, statement } = cleanUp;
  await updateHeld(tx, claim, { cleanUp: { status, summary, statement } });
  if (status !== "pending") await saveIntent(tx, claim, null);
}
