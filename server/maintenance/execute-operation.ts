import type { Logger } from "pino";
import { neighboursWithFindings } from "../findings/store/lifecycle.ts";
import { getIndex } from "../indexes/store/indexes.ts";
import { defineEvent, type Services } from "../platform/feature.ts";
import { describeError } from "../platform/model/problem.ts";
import type { Queries } from "../platform/store/store.ts";
import { ClaimLost } from "../runs/store/claims.ts";
import { queueRun } from "../runs/store/runs.ts";
import { refusalOf } from "./checks/check.ts";
import { HeldOperation } from "./held-operation.ts";
import type { Operation, OperationEnding, OperationSummary } from "./model/operation.ts";
import type { Intent } from "./model/situation.ts";
import { type Cleaned, cleanUp, FIRST_WAIT_SECONDS, notYetKnown, settleStep } from "./operation/clean-up.ts";
import { performOperation } from "./operation/perform.ts";
import { endingOf, failure, inPhase } from "./operation/plan.ts";
import { previewOperation } from "./operation/preview.ts";
import { loadLogins, loadPlan, primaryOf } from "./operation-plan.ts";
import { holdFor, type OperationClaim, saveCleanUp, saveEnding, savePreview } from "./store/claims.ts";
import { auditOperation, getOperation } from "./store/operations.ts";
import { readMaintenance } from "./store/settings.ts";

const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 60_000;
const SHUT_DOWN: OperationEnding = { status: "cancelled", reason: "Its worker was shut down.", guard: null };
const ABANDONED = failure("Its worker died, or lost its store. It is not tried again.");

export type OperationEvent = "ended" | "clean-up-pending" | "clean-up-ended";

/** In the transaction that stores the change. */
export const operationChanged =
  defineEvent<[tx: Queries, operation: OperationSummary, event: OperationEvent]>();

async function work(
  services: Services,
  claim: OperationClaim,
  held: HeldOperation,
): Promise<OperationEnding> {
  const { serverId, indexId, database } = claim.operation;
  const logins = await loadLogins(services, serverId, database);
  const plan = await loadPlan(
    services,
    serverId,
    await getIndex(services.store.db, indexId),
    claim.operation,
  );
  if (!claim.isDryRun) return performOperation(logins, plan, held, held.signal);
  // A dry run is how a policy is tried out before anything is enabled.
  const preview = await previewOperation(logins, { ...plan, checks: [] }, held.signal);
  await held.previewed(preview);
  return { status: "reported", reason: refusalOf(preview.checks), guard: null };
}

/** After a failover the leftover is on the new primary, under the same OID. */
async function clean(
  services: Services,
  { operation, attempt }: OperationClaim,
  held: HeldOperation,
  intent: Intent,
  shutdown: AbortSignal,
): Promise<Cleaned> {
  const { db } = services.store;
  held.progressed(inPhase("cleaning up"));
  try {
    const serverId = await primaryOf(db, operation.serverId);
    const logins = await loadLogins(services, serverId, operation.database);
    const { limits } = await readMaintenance(db, serverId);
    // A worker that is shut down finishes the short first try, and leaves a longer one to the next worker.
    const signal = attempt > 1 ? shutdown : undefined;
    return await cleanUp(logins, intent, { limits, waitSeconds: attempt * FIRST_WAIT_SECONDS, signal }, held);
  } catch (error) {
    return notYetKnown(intent, error);
  }
}

interface Result {
  /** Null if it had ended before. */
  ending: OperationEnding | null;
  cleaned: Cleaned | null;
}

/** History and findings learn of an operation's effect now, and not at the next tick. */
async function measureAgain(tx: Queries, { indexId, kind }: Operation): Promise<void> {
  const { serverId } = await getIndex(tx, indexId);
  // VACUUM cleans every index of the table. Any of these runs also sees that a leftover has been dropped.
  const others = kind === "vacuum" ? await neighboursWithFindings(tx, indexId) : [];
  for (const id of [indexId, ...others])
    await queueRun(tx, { serverId, kind: "snapshot", trigger: "request", indexId: id, force: true });
}

async function record(
  services: Services,
  tx: Queries,
  claim: OperationClaim,
  held: HeldOperation,
  { ending, cleaned }: Result,
): Promise<void> {
  if (held.preview) await savePreview(tx, claim, held.preview);
  if (ending) await saveEnding(tx, claim, ending);
  if (cleaned) await saveCleanUp(tx, claim, cleaned);
  const isPending = cleaned?.status === "pending";
  if (isPending)
    await holdFor(tx, claim, Math.min(FIRST_RETRY_MS * 2 ** (claim.attempt - 1), LONGEST_RETRY_MS));
  if (isPending && !ending) return;

  const operation = await getOperation(tx, claim.operation.id);
  if (ending)
    await auditOperation(tx, operation, {
      action: "conclude",
      outcome: ending.status,
      detail: ending.reason,
    });
  if (cleaned && (cleaned.status !== "done" || !ending))
    await auditOperation(tx, operation, {
      action: "clean-up",
      outcome: cleaned.status,
      detail: cleaned.summary,
    });
  await operationChanged.emit(services, tx, operation, ending ? "ended" : "clean-up-ended");
  if (isPending) await operationChanged.emit(services, tx, operation, "clean-up-pending");
  const hasTakenEffect = held.preview?.steps.some(({ after, status }) => after !== null || status === "done");
  if (hasTakenEffect || cleaned) await measureAgain(tx, operation);
}

function logResult(log: Logger, { ending, cleaned }: Result): void {
  if (ending) {
    const { status, reason, guard } = ending;
    log[status === "failed" ? "warn" : "info"]({ status, reason, guard }, "An operation ended.");
  }
  if (cleaned) {
    const { status, summary: detail } = cleaned;
    log[status === "pending" ? "warn" : "info"]({ status, detail }, "A clean-up was tried.");
  }
}

/** Runs an operation that was queued. Of any other, it only clears up what is left. */
export async function executeOperation(
  services: Services,
  claim: OperationClaim,
  shutdown: AbortSignal,
): Promise<void> {
  const held = new HeldOperation(services, claim);
  const { status, trigger, actor } = claim.operation;
  if (status === "queued")
    held.log.info({ trigger, actor, isDryRun: claim.isDryRun }, "An operation started.");
  const halt = (): void => held.halt(SHUT_DOWN);
  shutdown.addEventListener("abort", halt);
  if (shutdown.aborted) halt();
  const result: Result = { ending: status === "running" ? ABANDONED : null, cleaned: null };
  try {
    if (status === "queued")
      result.ending = await work(services, claim, held).catch((error: unknown) =>
        held.signal.aborted ? endingOf(held.signal) : failure(describeError(error)),
      );
    const { intent } = held;
    if (intent) {
      result.cleaned = await clean(services, claim, held, intent, shutdown);
      settleStep(held.preview, intent, result.cleaned);
    }
  } finally {
    shutdown.removeEventListener("abort", halt);
    await held.release();
  }
  await services.store.db
    .$transaction((tx) => record(services, tx, claim, held, result))
    .then(() => logResult(held.log, result))
    .catch((error: unknown) => {
      if (!(error instanceof ClaimLost)) throw error;
    });
}
