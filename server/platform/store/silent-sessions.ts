import { IDLE_TRANSACTION_SECONDS, STORE_APPLICATION } from "./pool.ts";
import type { Queries } from "./store.ts";
import type { SqlClient } from "./version.ts";

// A process that is frozen or cut off keeps its sessions, and with them its locks. PostgreSQL's idle time-outs miss
// a client that stops in the middle of a message, and cannot tell whether anybody waits. So workers watch too.

/** How long a client may be silent while another waits for its lock, unless it has asked for more. */
const BLOCKING_SECONDS = 3;
/** A worker that has been silent for this long is taken for dead. */
export const DEAD_AFTER_SECONDS = 15;

/** For a transaction that computes between its statements. The session's name shows the limit to other workers. */
export async function allowSilence(tx: Queries, seconds: number): Promise<void> {
  await tx.$executeRaw`SELECT set_config('application_name', current_setting('application_name') || ${` +${seconds}`}, true)`;
}

/** For a connection that is closed after its work. It ends after that long a silence, in a transaction or not. */
export async function limitSilence(client: SqlClient, seconds: number): Promise<void> {
  await client.query(
    `SELECT set_config('application_name', split_part(current_setting('application_name'), ' +', 1) || ' +' || $1, false),
       set_config('idle_in_transaction_session_timeout', $1 || 's', false), set_config('idle_session_timeout', $1 || 's', false)`,
    [String(seconds)],
  );
}

interface WaitingSession {
  pid: number;
  /** The same for all sessions of one process. */
  processName: string;
  /** Differs as soon as the client has been heard from. */
  state: string;
  limitSeconds: number;
}

/** Sessions of other processes that wait for their client, and hold a transaction or a lock that another needs. */
async function readWaitingSessions(client: SqlClient): Promise<WaitingSession[]> {
  const { rows } = await client.query<WaitingSession>(
    `WITH blockers AS (SELECT unnest(pg_blocking_pids(pid)) AS pid FROM pg_stat_activity WHERE wait_event_type = 'Lock')
     SELECT pid, split_part(application_name, ' +', 1) AS "processName", pid || ' ' || state_change AS state,
       greatest(substring(application_name FROM ' \\+(\\d+)$')::int,
         CASE WHEN pid IN (TABLE blockers) THEN ${BLOCKING_SECONDS} ELSE ${IDLE_TRANSACTION_SECONDS} END) AS "limitSeconds"
     FROM pg_stat_activity
     WHERE datname = current_database() AND usename = current_user AND starts_with(application_name, $1)
       AND NOT starts_with(application_name, current_setting('application_name'))
       AND wait_event_type = 'Client' AND (xact_start IS NOT NULL OR pid IN (TABLE blockers))`,
    [STORE_APPLICATION],
  );
  return rows;
}

/** The process's other transactions end too, or each that is in line for the lock would hold it for as long again. */
async function endSessions(client: SqlClient, { pid, state, processName }: WaitingSession): Promise<boolean> {
  const { rowCount } = await client.query(
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
     WHERE (pid = $1 OR application_name = $3 AND xact_start IS NOT NULL)
       AND EXISTS (SELECT FROM pg_stat_activity WHERE pid || ' ' || state_change = $2)`,
    [pid, state, processName],
  );
  return rowCount !== 0;
}

/** Gives a function to call again and again. It ends the sessions that stay silent, and gives their process ids. */
export function silentSessionEnder(client: SqlClient): () => Promise<number[]> {
  let firstSeenMs = new Map<string, number>();
  return async () => {
    const sessions = await readWaitingSessions(client);
    const nowMs = performance.now();
    firstSeenMs = new Map(sessions.map(({ state }) => [state, firstSeenMs.get(state) ?? nowMs]));
    const endedPids: number[] = [];
    for (const session of sessions) {
      const silentMs = nowMs - (firstSeenMs.get(session.state) ?? nowMs);
      if (silentMs >= 1000 * session.limitSeconds && (await endSessions(client, session)))
        endedPids.push(session.pid);
    }
    return endedPids;
  };
}
