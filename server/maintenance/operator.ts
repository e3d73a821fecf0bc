import { setMaxListeners } from "node:events";
import { getIndex } from "../indexes/store/indexes.ts";
import type { Services, Stoppable } from "../platform/feature.ts";
import { describeError } from "../platform/model/problem.ts";
import { repeat } from "../platform/queue/repeat.ts";
import { LeaseLost } from "../platform/queue/store/lease.ts";
import { refusalOf } from "./checks/results.ts";
import type { OperationEnding } from "./model/operation.ts";
import { performOperation } from "./operation/perform.ts";
import { failure } from "./operation/plan.ts";
import { previewOperation } from "./operation/preview.ts";
import { finishOperation, runOperation } from "./operation/workflow.ts";
import { claimOperation, type OperationClaim } from "./store/claims.ts";
import { loadBuildPlan, loadLogins, loadPlan } from "./stored-plan.ts";
import { StoringOperationSink } from "./storing-sink.ts";

const POLL_MS = 500;
/** Each is on another server, and mostly waits for it. */
const CONCURRENCY = 32;

const SHUT_DOWN: OperationEnding = { status: "cancelled", reason: "Its worker was shut down.", guard: null };
const ABANDONED = failure(
  "Its worker died, or lost its connection to the store. The operation is not retried.",
);

async function work(
  services: Services,
  claim: OperationClaim,
  sink: StoringOperationSink,
): Promise<OperationEnding> {
  const { operation, isDryRun, order } = claim;
  const { serverId, indexId, kind, database, trigger, actor } = operation;
  sink.log.info({ trigger, actor, isDryRun }, "An operation started.");
  const logins = await loadLogins(services, serverId, database);
  if (order)
    return performOperation(logins, await loadBuildPlan(services, operation, order), sink, sink.signal);
  if (indexId === null || kind === "build") return failure("Its record does not say what to work on.");
  const plan = await loadPlan(services, serverId, await getIndex(services.store.db, indexId), {
    ...operation,
    kind,
  });
  if (!isDryRun) return performOperation(logins, plan, sink, sink.signal);
  // A dry run is how a policy is tried out before anything is enabled.
  const preview = await previewOperation(logins, { ...plan, checks: [] }, sink.signal);
  await sink.previewed(preview);
  return { status: "reported", reason: refusalOf(preview.checks), guard: null };
}

/** Runs an operation that was queued. After any other, it only cleans up. Never rejects. */
async function executeOperation(
  services: Services,
  claim: OperationClaim,
  shutdown: AbortSignal,
): Promise<void> {
  const sink = new StoringOperationSink(services, claim, shutdown);
  const { status } = claim.operation;
  const halt = (): void => sink.halt(SHUT_DOWN);
  shutdown.addEventListener("abort", halt);
  if (shutdown.aborted) halt();
  try {
    if (status === "queued") await runOperation(sink, sink.signal, () => work(services, claim, sink));
    else await finishOperation(sink, status === "running" ? ABANDONED : null);
  } catch (error) {
    // Its lease lapses, and then it is taken over like a dead worker's.
    if (!(error instanceof LeaseLost))
      sink.log.error({ error: describeError(error) }, "An operation's result could not be stored.");
  } finally {
    shutdown.removeEventListener("abort", halt);
  }
}

/** Works on operations, apart from the queue of snapshots. Stopping cancels them, and waits for their clean-ups. */
export function startOperator(services: Services): Stoppable {
  const { store, log } = services;
  const shutdown = new AbortController();
  setMaxListeners(CONCURRENCY, shutdown.signal);
  const running = new Set<Promise<void>>();
  const poll = repeat("The queue of operations", POLL_MS, log, async () => {
    while (running.size < CONCURRENCY && !shutdown.signal.aborted) {
      const claim = await claimOperation(store);
      if (!claim) return;
      const done: Promise<void> = executeOperation(services, claim, shutdown.signal).finally(() =>
        running.delete(done),
      );
      running.add(done);
    }
  });
  return {
    async stop() {
      shutdown.abort();
      await poll.stop();
      await Promise.all(running);
    },
  };
}
