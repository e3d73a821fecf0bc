import { setTimeout as sleep } from "node:timers/promises";
import type { Budget } from "../clusters/model/budget.ts";
import { loadTarget } from "../clusters/store/servers.ts";
import { connectionSource } from "../platform/connections/password-command.ts";
import { describeError } from "../platform/model/problem.ts";
import { repeat } from "../platform/queue/repeat.ts";
import type { Services } from "../platform/services.ts";
import { isOutage, storeProblem } from "../platform/store/failures.ts";
import { DEAD_AFTER_SECONDS } from "../platform/store/silent-sessions.ts";
import { ensurePartitions } from "../platform/store/time-partitions.ts";
import { probeIndexes } from "../probes/run.ts";
import { concludeSnapshot } from "../snapshots/recording/conclude-snapshot.ts";
import { storingSink } from "../snapshots/recording/storing-sink.ts";
import { takeSnapshot } from "../snapshots/snapshot.ts";
import { timeIndexes } from "../timings/run.ts";
import type { RunStatus } from "./model.ts";
import {
  type Claim,
  ClaimLost,
  claimRunOfJob,
  type Ending,
  finishRun,
  handBackRun,
  shouldStop,
} from "./store/claims.ts";
import { owedUntilMs } from "./store/tally.ts";

const CANCEL_POLL_MS = 500;
const STORE_POLL_MS = 1000;
/** Each attempt reads a batch of indexes again, so a store that keeps failing must not keep a server busy. */
const MAX_ATTEMPTS = 5;
/** Even numbers, so that each run has both orders equally often. */
const REQUESTED_PAIRS = 6;
const SCHEDULED_PAIRS = 2;

/** Who asks is served at any hour. An exact scan is bound by the rate alone, since its size is the point. */
function budgetFor({ trigger, exact }: Claim, budget: Budget): Budget {
  if (trigger === "schedule") return budget;
  return { ...budget, allowedHours: null, ...(exact && { maxPagesPerRun: null, timeLimitSeconds: null }) };
}

async function runWorkflow(
  { store, vault, passwordCommand }: Services,
  claim: Claim,
  signal: AbortSignal,
): Promise<void> {
  const target = await loadTarget(store.db, vault, claim.serverId);
  const { connection, timingMaxBytes, checksDeadRows } = target;
  await ensurePartitions(store.db, new Date());
  const source = connectionSource(connection, passwordCommand);
  const sink = storingSink(store, claim, target);
  const spending = {
    budget: budgetFor(claim, target.budget),
    pagesVisited: claim.pagesVisited,
    owedUntilMs: await owedUntilMs(store.db, claim.serverId),
  };
  if (claim.kind === "snapshot")
    return takeSnapshot(source, { ...spending, exact: claim.exact, checksDeadRows }, sink, signal);
  if (claim.kind === "probe") return probeIndexes(source, { ...spending, checksDeadRows }, sink, signal);
  const plan =
    claim.trigger === "schedule"
      ? { pairCount: SCHEDULED_PAIRS, maxBytes: timingMaxBytes }
      : { pairCount: REQUESTED_PAIRS, maxBytes: null };
  return timeIndexes(source, { ...spending, ...plan }, sink, signal);
}

/** Null hands the run back, to go on once the store is there again. */
function endingAfter(error: unknown, { attempt }: Claim, preface = ""): Ending | null {
  if (isOutage(error) && attempt < MAX_ATTEMPTS) return null;
  return { status: "failed", error: preface + describeError(storeProblem(error) ?? error) };
}

/**
 * Calls back when this process wakes from a freeze. Its time-outs on the watched server are about to fire then,
 * through no fault of the server's. This timer is due before them.
 */
function onWaking(callback: () => void): NodeJS.Timeout {
  let lastMs = performance.now();
  return setInterval(() => {
    if (performance.now() - lastMs > 1000 * DEAD_AFTER_SECONDS) callback();
    lastMs = performance.now();
  }, CANCEL_POLL_MS);
}

/** Null means that the run is unfinished, because this process is shutting down or was frozen, or the store was away. */
async function work(services: Services, claim: Claim, shutdown: AbortSignal): Promise<Ending | null> {
  if (claim.cancelRequested) return { status: "cancelled" };
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  let cancelled = false;
  const watch = repeat("Watching for a cancel", CANCEL_POLL_MS, services.log, async () => {
    cancelled = await shouldStop(services.store.db, claim);
    if (cancelled) abort();
  });
  const freezeWatch = onWaking(abort);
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
    clearInterval(freezeWatch);
    await watch.stop();
  }
}

async function conclude({ store }: Services, claim: Claim, ending: Ending): Promise<Ending | null> {
  try {
    await concludeSnapshot(store, claim, ending);
    return ending;
  } catch (error) {
    return endingAfter(error, claim, "Its figures are stored, but could not be judged: ");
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
      if (error instanceof ClaimLost) return null;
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
  const ending = worked && claim.kind === "snapshot" ? await conclude(services, claim, worked) : worked;
  const status = await record(services, claim, ending, shutdown);
  if (status === null) return;
  if (ending === null) return log.info("A run was handed back.");
  const fields = { status, durationMs: Date.now() - startedMs };
  if (ending.status === "failed") log.warn({ ...fields, error: ending.error }, "A run ended.");
  else log.info(fields, "A run ended.");
}
