import { accessMethodOf } from "../catalog/model/access-methods.ts";
import { nullIfRefused, readOne, type Session } from "../platform/connections/session.ts";
import { identifier, sql } from "../platform/connections/sql.ts";
import { hasAsynchronousIo, majorOf } from "../platform/model/versions.ts";
import type { Capabilities, Scanner } from "../sources/capabilities.ts";
import type { TimedScan } from "./model.ts";

/** A running statement holds back VACUUM, so even a scan of a huge index must end. */
const SCAN_TIMEOUT_MS = 10 * 60_000;

interface Explained {
  "Execution Time": number;
  Plan: { "Shared Hit Blocks": number; "Shared Read Blocks": number };
}

interface ReadCounters {
  pid: number;
  calls: number;
  bytes: number;
}

/** A backend publishes its counters when it next goes idle, and unless told to, at most once a second. */
const FLUSH = sql`pg_stat_force_next_flush()`;

/** Our own backend's, so that other sessions' reads do not count. `pg_stat_io` on 17 counts blocks, and not calls. */
async function readCounters(session: Session, { versionNumber }: Capabilities): Promise<ReadCounters | null> {
  if (!hasAsynchronousIo(majorOf(versionNumber))) return null;
  return readOne<ReadCounters>(
    session,
    sql`SELECT pg_backend_pid() AS pid, coalesce(sum(reads), 0)::float8 AS calls,
        coalesce(sum(read_bytes), 0)::float8 AS bytes, ${FLUSH}
      FROM pg_stat_get_backend_io(pg_backend_pid()) WHERE object = 'relation'`,
  ).catch(nullIfRefused);
}

/**
 * A pooler may run the three statements on different backends, or lend ours to another client between them. So the
 * calls count only if one backend read exactly the bytes that the scan did.
 */
function callsBetween(before: ReadCounters, after: ReadCounters | null, scanBytes: number): number | null {
  return after?.pid === before.pid && after.bytes - before.bytes === scanBytes
    ? after.calls - before.calls
    : null;
}

/** EXPLAIN gives the server's own clock and this statement's own buffer counts, on every version. */
export async function timeScan(
  { session, capabilities }: { session: Session; capabilities: Capabilities },
  scanner: Scanner,
  index: { accessMethod: string; oid: number },
  streaming: boolean,
): Promise<TimedScan> {
  const name = identifier(scanner.schema, `leafwatch_${accessMethodOf(index).stockFunction}`);
  const call = sql`${name}(${index.oid}::oid::regclass, ${streaming})`;
  const before = await readCounters(session, capabilities);
  const row = await readOne<{ "QUERY PLAN": [Explained] }>(
    session,
    sql`${before ? sql`SELECT ${FLUSH};` : sql``}
      EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) SELECT * FROM ${call}`,
    SCAN_TIMEOUT_MS,
  );
  const [{ Plan: plan, "Execution Time": durationMs }] = row["QUERY PLAN"];
  const pagesRead = plan["Shared Read Blocks"];
  const readCalls =
    before &&
    callsBetween(before, await readCounters(session, capabilities), pagesRead * capabilities.blockBytes);
  return { durationMs, pagesHit: plan["Shared Hit Blocks"], pagesRead, readCalls };
}
