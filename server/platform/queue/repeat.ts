import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Services, Stoppable } from "../feature.ts";
import { describeError } from "../model/problem.ts";
import { storeProblem } from "../store/failures.ts";

/** Runs `step` now and after each pause, never two at once. Stopping aborts its signal. A lasting failure is logged once. */
export function repeat(
  job: string,
  pauseMs: number,
  log: Logger,
  step: (stopping: AbortSignal) => Promise<void>,
): Stoppable {
  const stopping = new AbortController();
  async function loop(): Promise<void> {
    let failing = false;
    while (!stopping.signal.aborted) {
      try {
        await step(stopping.signal);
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

/** Declares one of a feature's `jobs`. */
export function periodicJob(
  job: string,
  pauseMs: number,
  step: (services: Services, stopping: AbortSignal) => Promise<void>,
): (services: Services) => Stoppable {
  return (services) => repeat(job, pauseMs, services.log, (stopping) => step(services, stopping));
}
