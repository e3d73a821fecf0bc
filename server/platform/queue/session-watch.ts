import { setTimeout as sleep } from "node:timers/promises";
import type { Services, Stoppable } from "../feature.ts";
import { storeProblem } from "../store/failures.ts";
import { withOwnConnection } from "../store/pool.ts";
import { silentSessionEnder } from "../store/silent-sessions.ts";
import type { SqlClient } from "../store/version.ts";
import { repeat } from "./repeat.ts";

const POLL_MS = 500;

/** Frees the locks of frozen processes. It keeps one connection, since all the others may be waiting for such a lock. */
export function startSessionWatch({ store, log }: Services): Stoppable {
  async function watch(client: SqlClient, signal: AbortSignal): Promise<void> {
    const endSilentSessions = silentSessionEnder(client);
    for (;;) {
      for (const sessionPid of await endSilentSessions())
        log.warn(
          { sessionPid },
          "Another Leafwatch process went silent, so its transactions in the store were ended.",
        );
      await sleep(POLL_MS, undefined, { signal });
    }
  }
  // A store that is away is reported by the other jobs.
  return repeat("Watching for frozen processes", POLL_MS, log, (signal) =>
    withOwnConnection(store.pool, (client) => watch(client, signal), signal).catch((error: unknown) => {
      if (!signal.aborted && !storeProblem(error)) throw error;
    }),
  );
}
