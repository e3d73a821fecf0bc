import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Stoppable } from "../feature.ts";
import { describeError } from "../model/problem.ts";
import { storeProblem } from "../store/failures.ts";

/** Runs `step` now and after each pause, never two at once. A lasting failure is logged once. */
export function repeat(job: string, pauseMs: number, log: Logger, step: () => Promise<void>): Stoppable {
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
