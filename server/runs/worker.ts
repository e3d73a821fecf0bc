import { EventEmitter, setMaxListeners } from "node:events";
import type { Runner, WorkerEvents } from "graphile-worker";
import { defineEvent, type Services, type Stoppable } from "../platform/feature.ts";
import { repeat } from "../platform/queue/repeat.ts";
import { startSessionWatch } from "../platform/queue/session-watch.ts";
import { QUEUE_SCHEMA } from "../platform/store/version.ts";
import {
  failAbandonedRuns,
  flaggedServerId,
  RUN_TASK,
  type RunPayload,
  releaseDeadWorkers,
  renewWorkerLease,
  serverFlag,
} from "./store/queue.ts";
import { type RunExecutor, runExecutor } from "./thread.ts";

/** How many servers one process works on at once. Runs mostly wait, and a hanging server must not make others queue. */
const CONCURRENCY = 64;
/** New jobs are announced. Each slot's poll only finds those that a dead worker left. */
const POLL_MS = 5000;
const HEARTBEAT_MS = 2000;
const ABANDONED =
  "Leafwatch was interrupted each time that it tried this run. Read its log, and check its store.";

/** In the main thread. The run starts once the listeners have returned. */
export const runStarting = defineEvent<[serverId: number]>();

interface Pool {
  id: string;
  runner: Runner;
  ended: boolean;
}

async function startPool(services: Services, leftAloneIds: number[], executor: RunExecutor): Promise<Pool> {
  const { Logger, run } = await import("graphile-worker");
  const events = new EventEmitter() as WorkerEvents;
  let id = "";
  events.on("pool:create", ({ workerPool }) => {
    id = workerPool.id;
  });
  const runner = await run({
    pgPool: services.store.pool,
    schema: QUEUE_SCHEMA,
    concurrency: CONCURRENCY,
    pollInterval: POLL_MS,
    forbiddenFlags: leftAloneIds.length > 0 ? leftAloneIds.map(serverFlag) : null,
    noHandleSignals: true,
    parsedCronItems: [],
    // Unbatched, a job's completion is not awaited on stop, and crashes the process if the store is away.
    preset: { worker: { completeJobBatchDelay: 0, failJobBatchDelay: 0 } },
    events,
    logger: new Logger(() => (level, text) => {
      if (level === "error") services.log.error({ error: text }, "The job queue reported.");
      else services.log.debug({ detail: text }, "The job queue reported.");
    }),
    taskList: {
      async [RUN_TASK](payload, { job }) {
        await runStarting.emit(services, flaggedServerId(job.flags));
        await executor.execute((payload as RunPayload).runId, job.id);
      },
    },
  });
  const pool: Pool = { id, runner, ended: false };
  void runner.promise
    .catch(() => undefined)
    .finally(() => {
      pool.ended = true;
    });
  return pool;
}

/** Works on queued runs, and hands on those of workers that died or froze. Stopping gives unfinished runs back. */
export function startWorker(services: Services, leftAloneServerIds: number[] = []): Stoppable {
  const { store, log } = services;
  const shutdown = new AbortController();
  setMaxListeners(2 * CONCURRENCY, shutdown.signal);
  const executor = runExecutor(services, shutdown.signal);
  const sessionWatch = startSessionWatch(services);
  let pool: Pool | null = null;
  const heartbeat = repeat("The worker", HEARTBEAT_MS, log, async () => {
    // graphile-worker gives up when the store stays away. The old pool's jobs go the way of any dead worker's.
    if (!pool || pool.ended) pool = await startPool(services, leftAloneServerIds, executor);
    await renewWorkerLease(store.db, pool.id);
    await releaseDeadWorkers(store.db);
    await failAbandonedRuns(store.db, ABANDONED);
  });
  return {
    async stop() {
      await heartbeat.stop();
      // Stop taking jobs first, or this pool would pick up the very runs that it hands back.
      const stopped = pool && !pool.ended ? pool.runner.stop() : undefined;
      shutdown.abort();
      await Promise.resolve(stopped).finally(executor.close).finally(sessionWatch.stop);
    },
  };
}
