import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { describeError } from "../model/problem.ts";
import { storeProblem } from "../store/failures.ts";

export interface Repeater {
  /** Resolves once no step is under way. */
  stop(): Promise<void>;
}

/** Runs `step` now and after each pause, never two at once. A lasting failure is logged once. */
export function repeat(job: string, pauseMs: number, log: Logger, step: () => Promise<void>): Repeater {
  const stopping = new AbortController();
  async function loop(): Promise<void> {
    let failing = false;
    while (!stopping.signal.aborted) {
      try {
        await step();
        if (failing) log.info({ job }, "A background job works again.");
        failing = false;
      } catch (error) {
        if (!failing)
          log.error(
            { job, error: describeError(storeProblem(error) ?? error) },
            "A background job failed, and will keep trying.",
          );
        failing = true;
      }
      await sleep(pauseMs, undefined, { signal: stopping.signal }).catch(() => undefined);
    }
  }
  const ended = loop();
  return {
    stop() {
      stopping.abort();
      return ended;
    },
  };
}
