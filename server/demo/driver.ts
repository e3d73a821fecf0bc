import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import type { Connection } from "../platform/connections/model.ts";
import { connectTo } from "../platform/local-postgres/client.ts";
import { runStep } from "./workload.ts";

const STEP_MS = 1000;

/** By this step every index has settled, and a demo that was left running can go easy on the disk. */
const SETTLED_STEP = 1800;
const SETTLED_STEP_MS = 10_000;

export interface Driver {
  setPaused(paused: boolean): void;
  stop(): Promise<void>;
}

/** Runs the workload at a steady pace. After a failure, which it reports once, it keeps trying. */
export function driveWorkload(connection: Connection, onError?: (error: unknown) => void): Driver {
  const stopping = new AbortController();
  let client: pg.Client | null = null;
  let paused = false;
  let failing = false;
  let lastStep = 0;

  async function tryStep(): Promise<void> {
    try {
      client ??= await connectTo(connection);
      if (!stopping.signal.aborted) lastStep = await runStep(client);
      failing = false;
    } catch (error) {
      await client?.end();
      client = null;
      if (!failing && !stopping.signal.aborted) onError?.(error);
      failing = true;
    }
  }

  async function loop(): Promise<void> {
    for (;;) {
      const waitMs = lastStep < SETTLED_STEP ? STEP_MS : SETTLED_STEP_MS;
      await sleep(waitMs, null, { signal: stopping.signal }).catch(() => {});
      if (stopping.signal.aborted) return;
      if (!paused) await tryStep();
    }
  }

  const finished = loop();
  return {
    setPaused(value: boolean): void {
      paused = value;
    },
    async stop(): Promise<void> {
      stopping.abort();
      // Cuts short a step that waits for somebody's lock. The second is for one that was just connecting.
      await client?.end();
      await finished;
      await client?.end();
    },
  };
}
