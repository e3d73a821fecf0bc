import { setTimeout as sleep } from "node:timers/promises";
import lockfile from "proper-lockfile";
import { errorCode } from "../model/problem.ts";

/** How long the lock of a killed process outlives it. */
const STALE_MS = 8000;

async function acquire(path: string): Promise<() => Promise<void>> {
  // A holder that was suspended for longer than STALE_MS loses the lock. That must not crash it.
  const options = { realpath: false, stale: STALE_MS, update: 1000, onCompromised: (): void => {} };
  for (;;) {
    try {
      return await lockfile.lock(path, options);
    } catch (error) {
      if (errorCode(error) !== "ELOCKED") throw error;
      await sleep(50 + Math.random() * 100);
    }
  }
}

/** Runs `work` while no other caller, in any process, holds `path`. The lock is the folder `path`.lock. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const release = await acquire(path);
  try {
    return await work();
  } finally {
    await release().catch(() => {});
  }
}
