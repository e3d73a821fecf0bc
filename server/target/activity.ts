import type { Activity, Backend } from "../model/situation.ts";
import { BACKEND_START } from "./maintenance-session.ts";
import { msSince, SESSION_COLUMNS, withReadableText } from "./other-sessions.ts";
import { STANDBYS } from "./replication.ts";
import type { Session } from "./session.ts";
import { sql } from "./sql.ts";

const TIMEOUT_MS = 5000;
/** pg_blocking_pids is dear, and a queue of hundreds can form behind one ALTER TABLE. */
const MOST_WAITERS = 10;

const PROGRESS = sql`
  SELECT phase, CASE WHEN phase LIKE 'waiting%' THEN lockers_done::float8 / nullif(lockers_total, 0)
      WHEN phase LIKE '%scanning%' THEN blocks_done::float8 / nullif(blocks_total, 0)
      WHEN phase LIKE '%loading%' THEN tuples_done::float8 / nullif(tuples_total, 0) END AS fraction
  FROM pg_stat_progress_create_index WHERE pid = own.pid
  UNION ALL
  SELECT phase, CASE phase WHEN 'scanning heap' THEN heap_blks_scanned WHEN 'vacuuming heap' THEN heap_blks_vacuumed END::float8
    / nullif(heap_blks_total, 0)
  FROM pg_stat_progress_vacuum WHERE pid = own.pid`;

/** It locks no table, so nothing that the statement waits for can hold it up. Null if the backend is gone. */
export async function readActivity(
  session: Session,
  { pid, startedAt }: Backend,
  tableOid: number,
): Promise<Activity | null> {
  const [row] = await session.read<Activity>(
    sql`WITH locks AS MATERIALIZED (SELECT * FROM pg_locks), ours AS (SELECT * FROM locks WHERE pid = ${pid}),
    waiters AS MATERIALIZED (
      SELECT pid, waitstart FROM locks WHERE NOT granted AND pid <> ${pid} AND (database, relation) IN (SELECT database, relation FROM ours)
      ORDER BY waitstart LIMIT ${MOST_WAITERS}
    )
    SELECT progress.phase, progress.fraction,
      own.backend_xmin::text AS xmin, age(own.backend_xmin) AS "xminAge",
      (SELECT coalesce(${msSince(sql`waitstart`)}, 0) FROM ours WHERE NOT granted LIMIT 1) AS "waitingMs",
      EXISTS (SELECT FROM ours WHERE NOT granted AND locktype = 'relation') AS "waitsForTable",
      (SELECT coalesce(json_agg(other), '[]') FROM (
        SELECT DISTINCT ${SESSION_COLUMNS}
        FROM unnest(CASE WHEN own.wait_event_type = 'Lock' THEN pg_blocking_pids(own.pid) END) AS blocker (pid)
        LEFT JOIN pg_stat_activity a USING (pid) WHERE blocker.pid <> pg_backend_pid()
      ) AS other) AS "waitingFor",
      (SELECT coalesce(json_agg(other ORDER BY "waitingMs" DESC), '[]') FROM (
        SELECT ${SESSION_COLUMNS}, coalesce(${msSince(sql`waitstart`)}, 0) AS "waitingMs"
        FROM waiters JOIN pg_stat_activity a USING (pid) WHERE own.pid = ANY (pg_blocking_pids(waiters.pid))
      ) AS other) AS blocked,
      (SELECT coalesce(json_agg(indexrelid::int8), '[]') FROM pg_index WHERE indrelid = ${tableOid}::oid
        AND indexrelid IN (SELECT relation FROM ours WHERE granted AND mode = 'ShareUpdateExclusiveLock')) AS "heldIndexOids",
      ${STANDBYS} AS standbys
    FROM pg_stat_activity own LEFT JOIN LATERAL (${PROGRESS}) AS progress ON true
    WHERE own.pid = ${pid} AND ${BACKEND_START} = ${startedAt}`,
    TIMEOUT_MS,
  );
  if (!row) return null;
  // A row count is an estimate, and can be passed.
  const fraction = row.fraction && Math.min(1, row.fraction);
  return {
    ...row,
    fraction,
    waitingFor: withReadableText(row.waitingFor),
    blocked: withReadableText(row.blocked),
  };
}

/** Waits until it is gone. True if it was still running a statement. */
export async function endBackend(session: Session, { pid, startedAt }: Backend): Promise<boolean> {
  const [row] = await session.read<{ wasActive: boolean }>(sql`
    SELECT state = 'active' AS "wasActive", pg_terminate_backend(pid, ${TIMEOUT_MS})
    FROM pg_stat_activity WHERE pid = ${pid} AND ${BACKEND_START} = ${startedAt}`);
  return row?.wasActive ?? false;
}
