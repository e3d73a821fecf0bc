import { setMaxListeners } from "node:events";
import type { Services, Stoppable } from "../platform/feature.ts";
import { describeError } from "../platform/model/problem.ts";
import { repeat } from "../platform/queue/repeat.ts";
import { executeOperation } from "./execute-operation.ts";
import { claimOperation } from "./store/claims.ts";

const POLL_MS = 500;
/** Each is on another server, and mostly waits for it. */
const CONCURRENCY = 32;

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
      // Its lease runs out, and then it is taken over like a dead worker's.
      const done: Promise<void> = executeOperation(services, claim, shutdown.signal)
        .catch((error: unknown) =>
          log.error(
            {
              operationId: claim.operation.id,
              serverId: claim.operation.serverId,
              error: describeError(error),
            },
            "An operation's result could not be stored.",
          ),
        )
        .finally(() => running.delete(done));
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
