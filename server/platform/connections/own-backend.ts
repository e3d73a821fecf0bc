import { setTimeout as sleep } from "node:timers/promises";
import { type OpenSession, readOne, type Session } from "./session.ts";
import { sql } from "./sql.ts";

// Tells a proxy that gives each client a backend of its own from a pooler that shares them. Neither names itself,
// and one service may offer both, so this goes by how they behave.

const EXIT_WAIT_MS = 3000;
const POLL_MS = 50;

/** Null if the session's backend is older than its connection, as one from a pool usually is. */
async function readFreshPid(session: Session, dialledMs: number): Promise<number | null> {
  const { pid, ageMs } = await readOne<{ pid: number; ageMs: number | null }>(
    session,
    sql`SELECT pid, 1000 * date_part('epoch', clock_timestamp() - backend_start) AS "ageMs"
      FROM pg_stat_activity WHERE pid = pg_backend_pid()`,
  );
  return ageMs !== null && ageMs <= performance.now() - dialledMs ? pid : null;
}

/**
 * True only if a second connection gets a new backend, which ends when that connection does, while the first
 * keeps its own throughout. A pooler lends the first one's backend to the second, or keeps the second's for later.
 */
export async function hasOwnBackend(
  session: Session,
  own: { pid: number; dialledMs: number },
  connectAgain: () => Promise<OpenSession>,
): Promise<boolean> {
  if ((await readFreshPid(session, own.dialledMs)) !== own.pid) return false;
  const dialledMs = performance.now();
  const other = await connectAgain();
  const otherPid = await readFreshPid(other, dialledMs).finally(other.close);
  if (otherPid === null || otherPid === own.pid) return false;
  for (
    const deadlineMs = performance.now() + EXIT_WAIT_MS;
    performance.now() < deadlineMs;
    await sleep(POLL_MS)
  ) {
    const { pid, hasEnded } = await readOne<{ pid: number; hasEnded: boolean }>(
      session,
      sql`SELECT pg_backend_pid() AS pid, NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = ${otherPid}) AS "hasEnded"`,
    );
    if (pid !== own.pid) return false;
    if (hasEnded) return true;
  }
  return false;
}
