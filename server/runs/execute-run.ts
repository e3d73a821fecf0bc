import { setTimeout as sleep } from "node:timers/promises";
import type { Budget } from "../clusters/model.ts";
import type { ScheduledServer } from "../clusters/store/schedules.ts";
import { loadTarget, type Target } from "../clusters/store/servers.ts";
import type { ConnectionSource } from "../platform/connections/link.ts";
import { connectionSource } from "../platform/connections/password-command.ts";
import type { Feature, Services } from "../platform/feature.ts";
import { describeError } from "../platform/model/problem.ts";
import { keepLease, LeaseLost } from "../platform/queue/store/lease.ts";
import { isOutage, storeProblem } from "../platform/store/failures.ts";
import type { Queries } from "../platform/store/store.ts";
import { ensurePartitions } from "../platform/store/time-partitions.ts";
import type { SpendingPlan } from "./budget.ts";
import type { RunKind, RunStatus } from "./model.ts";
import {
  type Claim,
  claimRunOfJob,
  type Ending,
  finishRun,
  handBackRun,
  isCancelRequested,
} from "./store/claims.ts";
import { WORKER_LEASES } from "./store/queue.ts";
import { owedUntilMs } from "./store/tally.ts";

const CANCEL_POLL_MS = 500;
const STORE_POLL_MS = 1000;
/** Each attempt reads a batch of indexes again, so a store that keeps failing must not keep a server busy. */
const MAX_ATTEMPTS = 5;

/** What the handler of a run's kind is given. */
export interface RunTask {
  services: Services;
  claim: Claim;
  target: Target;
  source: ConnectionSource;
  spending: SpendingPlan;
  signal: AbortSignal;
}

export interface RunHandler {
  work(task: RunTask): Promise<void>;
  /** Asked at each tick of its schedule. False lets that tick pass without a run. */
  isWorthScheduling?(db: Queries, server: ScheduledServer): Promise<boolean>;
  /** Called however the work ended, unless the run is handed back. */
  conclude?(services: Services, claim: Claim, ending: Ending): Promise<void>;
}

export interface RunFeature extends Feature {
  runKinds?: Partial<Record<RunKind, RunHandler>>;
}

/** Undefined only for a run that a later release has queued. */
export function handlerOf(
  features: readonly RunFeature[],
  { kind }: { kind: RunKind },
): RunHandler | undefined {
  return features.find(({ runKinds }) => runKinds?.[kind])?.runKinds?.[kind];
}

/** A requested run ignores the allowed hours. An exact one is limited only by the rate, since it must read every page. */
function budgetFor({ trigger, exact }: Claim, budget: Budget): Budget {
  if (trigger === "schedule") return budget;
  return { ...budget, allowedHours: null, ...(exact && { maxPagesPerRun: null, timeLimitSeconds: null }) };
}

async function runWorkflow(services: Services, claim: Claim, signal: AbortSignal): Promise<void> {
  const { features, store, vault, passwordCommand } = services;
  const handler = handlerOf(features, claim);
  if (!handler) throw new Error(`This release knows no run of the kind "${claim.kind}".`);
  const target = await loadTarget(store.db, vault, claim.serverId);
  await ensurePartitions(store.db, new Date());
  const source = connectionSource(target.connection, passwordCommand);
  const spending = {
    budget: budgetFor(claim, target.budget),
    pagesVisited: claim.pagesVisited,
    owedUntilMs: await owedUntilMs(store.db, claim.serverId),
  };
  await handler.work({ services, claim, target, source, spending, signal });
}

/** Null hands the run back, to go on once the store is there again. */
function endingAfter(error: unknown, { attempt }: Claim, preface = ""): Ending | null {
  if (isOutage(error) && attempt < MAX_ATTEMPTS) return null;
  return { status: "failed", error: preface + describeError(storeProblem(error) ?? error) };
}

/** Null means that the run is unfinished, because this process is shutting down or was frozen, or the store was away. */
async function work(services: Services, claim: Claim, shutdown: AbortSignal): Promise<Ending | null> {
  if (claim.cancelRequested) return { status: "cancelled" };
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  let cancelled = false;
  const watch = keepLease(WORKER_LEASES, services.log, {
    job: "Watching for a cancel",
    pauseMs: CANCEL_POLL_MS,
    async beat() {
      cancelled = await isCancelRequested(services.store.db, claim);
      if (cancelled) abort();
    },
    // A run only reads the watched server, so it may go on without the store until it has something to write.
    onLost: (loss) => loss === "unreachable" || abort(),
  });
  shutdown.addEventListener("abort", abort);
  try {
    shutdown.throwIfAborted();
    await runWorkflow(services, claim, stop.signal);
    return { status: "done" };
  } catch (error) {
    if (cancelled) return { status: "cancelled" };
    return shutdown.aborted || stop.signal.aborted ? null : endingAfter(error, claim);
  } finally {
    shutdown.removeEventListener("abort", abort);
    await watch.stop();
  }
}

async function conclude(services: Services, claim: Claim, ending: Ending): Promise<Ending | null> {
  try {
    await handlerOf(services.features, claim)?.conclude?.(services, claim, ending);
    return ending;
  } catch (error) {
    return endingAfter(error, claim, "Its figures are stored, but the checks for findings failed: ");
  }
}

/** Waits for a store that is away or full. Null if another worker has taken the run over. */
async function record(
  { store }: Services,
  claim: Claim,
  ending: Ending | null,
  shutdown: AbortSignal,
): Promise<RunStatus | null> {
  for (;;) {
    try {
      return await store.db.$transaction((tx) =>
        ending ? finishRun(tx, claim, ending) : handBackRun(tx, claim),
      );
    } catch (error) {
      if (error instanceof LeaseLost) return null;
      if (shutdown.aborted || !storeProblem(error)) throw error;
      await sleep(STORE_POLL_MS);
    }
  }
}

/** Safe to repeat: a second call goes on with the indexes that the first did not reach. */
export async function executeRun(
  services: Services,
  runId: number,
  jobId: string,
  shutdown: AbortSignal,
): Promise<void> {
  const claim = await claimRunOfJob(services.store, runId, jobId);
  if (!claim) return;
  const log = services.log.child({ runId, serverId: claim.serverId, kind: claim.kind });
  const startedMs = Date.now();
  log.info({ trigger: claim.trigger, attempt: claim.attempt }, "A run started.");
  const worked = await work(services, claim, shutdown);
  const ending = worked && (await conclude(services, claim, worked));
  const status = await record(services, claim, ending, shutdown);
  if (status === null) return;
  if (ending === null) return log.info("A run was handed back.");
  const fields = { status, durationMs: Date.now() - startedMs };
  if (ending.status === "failed") log.warn({ ...fields, error: ending.error }, "A run ended.");
  else log.info(fields, "A run ended.");
}
