import { setMaxListeners } from "node:events";
import { type MessagePort, Worker } from "node:worker_threads";
import { killPasswordCommands } from "../platform/connections/password-command.ts";
import type { Features, Services } from "../platform/feature.ts";
import { limitHeapGrowth } from "../platform/heap.ts";
import { createLog } from "../platform/log.ts";
import { describeError } from "../platform/model/problem.ts";
import { followStoreClock } from "../platform/store/clock.ts";
import { createVault } from "../platform/store/key/vault.ts";
import { type PoolCopy, readPoolCopy } from "../platform/store/pool.ts";
import { connectStore } from "../platform/store/store.ts";
import { executeRun } from "./execute-run.ts";

// `serve` executes runs in a second thread, so that storing and judging a large snapshot holds up no request.
// The main thread keeps the queue and the worker's lease. A run whose thread dies is a failed job, and is tried again.

/** V8 would take 48 MB for new objects, and let the rest grow to four times what is live before it collects. */
const YOUNG_HEAP_MB = 24;
const HEAP_GROWTH_PERCENT = 30;

/** The secrets in it go from memory to memory, and not through the environment. */
export interface ThreadSettings extends Pick<Services, "dataDir" | "passwordCommand" | "sending"> {
  pool: PoolCopy;
  secretKey: string;
}

type Order = { runId: number; jobId: string } | "hand back" | "close";
type Report = { logLine: string } | { jobId: string; error?: string };

/** Where a worker's runs are executed. */
export interface RunExecutor {
  execute(runId: number, jobId: string): Promise<void>;
  /** Call it once no run is under way. */
  close(): Promise<void>;
}

function startThread(services: Services, entry: URL, shutdown: AbortSignal, onExit: () => void): RunExecutor {
  const { dataDir, passwordCommand, sending, store, vault, log } = services;
  const secrets = { pool: store.copyPool(), secretKey: vault.revealKey() };
  limitHeapGrowth(HEAP_GROWTH_PERCENT);
  const thread = new Worker(entry, {
    workerData: { dataDir, passwordCommand, sending, ...secrets } satisfies ThreadSettings,
    resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
  });
  const order = (message: Order): void => thread.postMessage(message);
  const handBack = (): void => order("hand back");
  const underWay = new Map<string, (error?: string) => void>();
  shutdown.addEventListener("abort", handBack);
  thread.on("message", (report: Report) => {
    if ("logLine" in report) process.stderr.write(report.logLine);
    else underWay.get(report.jobId)?.(report.error);
  });
  thread.on("error", (error) =>
    log.error({ error: describeError(error) }, "The thread for runs failed. Its runs will be tried again."),
  );
  const exited = new Promise<void>((resolve) => thread.once("exit", () => resolve())).then(() => {
    onExit();
    shutdown.removeEventListener("abort", handBack);
    for (const end of underWay.values()) end("The thread for runs has ended.");
  });
  return {
    execute: (runId, jobId) =>
      new Promise<void>((resolve, reject) => {
        underWay.set(jobId, (error) => (error === undefined ? resolve() : reject(new Error(error))));
        order({ runId, jobId });
      }).finally(() => underWay.delete(jobId)),
    close() {
      order("close");
      return exited;
    },
  };
}

/** A thread is started by the first run that needs it. */
export function runExecutor(services: Services, shutdown: AbortSignal): RunExecutor {
  const { threadEntry } = services;
  let thread: RunExecutor | null = null;
  return {
    execute(runId, jobId) {
      // A run that comes during a stop is only handed back.
      if (!threadEntry || shutdown.aborted) return executeRun(services, runId, jobId, shutdown);
      thread ??= startThread(services, threadEntry, shutdown, () => {
        thread = null;
      });
      return thread.execute(runId, jobId);
    },
    close: async () => thread?.close(),
  };
}

/** The thread's side. It has no keepers, and leaves the store's server and its schema to the main thread. */
export async function executeOrders(
  features: Features,
  port: MessagePort,
  { pool, secretKey, ...settings }: ThreadSettings,
): Promise<void> {
  const report = (message: Report): void => port.postMessage(message);
  const log = createLog(process.env, { write: (logLine) => report({ logLine }) });
  const store = await connectStore(readPoolCopy(pool), pool.name);
  await followStoreClock(store.pool);
  const services = { ...settings, features, keepers: [], store, vault: createVault(secretKey), log };
  const shutdown = new AbortController();
  setMaxListeners(0, shutdown.signal);
  port.on("message", async (order: Order) => {
    if (order === "hand back") {
      shutdown.abort();
      // Signals reach only the main thread.
      killPasswordCommands();
    } else if (order === "close") {
      await store.close();
      // This ends the thread alone.
      process.exit();
    } else {
      const { runId, jobId } = order;
      await executeRun(services, runId, jobId, shutdown.signal).then(
        () => report({ jobId }),
        (error: unknown) => report({ jobId, error: describeError(error) }),
      );
    }
  });
}
