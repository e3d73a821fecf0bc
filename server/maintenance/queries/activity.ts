import type { ReplicationKind } from "../../clusters/queries/node.ts";
import type { Session } from "../../platform/connections/session.ts";
import { sql } from "../../platform/connections/sql.ts";
import { Problem } from "../../platform/model/problem.ts";
import type { Activity, Backend } from "../model/server-state.ts";
import { msSince, SESSION_COLUMNS, withReadableText } from "./other-sessions.ts";
import { standbyLags } from "./replication.ts";
import { BACKEND_START } from "./session.ts";

const TIMEOUT_MS = 5000;
/** pg_blocking_pids is expensive, and a queue of hundreds can form behind one ALTER TABLE. */
const MOST_WAITERS = 10;

/** Once its scan is over, a build may go on without saying how far it is. */
const UNFINISHED_SCAN = sql`nullif(blocks_done, blocks_total)::float8 / nullif(blocks_total, 0)`;

/** HNSW loads its rows as it scans, and counts only blocks. GiST, SP-GiST and others name no phase of their own. */
const PROGRESS = sql`
  SELECT phase, CASE WHEN phase LIKE 'waiting%' THEN lockers_done::float8 / nullif(lockers_total, 0)
      WHEN phase LIKE '%scanning%' THEN blocks_done::float8 / nullif(blocks_total, 0)
      WHEN phase ~ '^building index($|: (loading|merging|assigning))'
        THEN coalesce(tuples_done::float8 / nullif(tuples_total, 0), ${UNFINISHED_SCAN}) END AS fraction
  FROM pg_stat_progress_create_index WHERE pid = own.pid
  UNION ALL
  SELECT phase, CASE phase WHEN 'scanning heap' THEN heap_blks_scanned WHEN 'vacuuming heap' THEN heap_blks_vacuumed END::float8
    / nullif(heap_blks_total, 0)
  FROM pg_stat_progress_vacuum WHERE pid = own.pid`;

/** A VACUUM shows an xmin, which nobody else has to respect. */
const HELD_XMIN = sql`(CASE WHEN own.pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum) THEN own.backend_xmin END)`;

/** It locks no table, so nothing that the statement waits for can hold it up. Null if the backend is gone. */
export async function readActivity(
  session: Session,
  { pid, startedAt }: Backend,
  tableOid: number,
  replication: ReplicationKind,
): Promise<Activity | null> {
  const [row] = await session.read<Activity>(
    sql`WITH locks AS MATERIALIZED (SELECT * FROM pg_locks), ours AS (SELECT * FROM locks WHERE pid = ${pid}),
    waiters AS MATERIALIZED (
      SELECT pid, waitstart FROM locks WHERE NOT granted AND pid <> ${pid}
        AND ((database, relation) IN (SELECT database, relation FROM ours) OR virtualxid IN (SELECT virtualxid FROM ours)
          OR transactionid::text IN (SELECT transactionid::text FROM ours))
      ORDER BY waitstart LIMIT ${MOST_WAITERS}
    )
    SELECT progress.phase, progress.fraction,
      ${HELD_XMIN}::text AS xmin, age(${HELD_XMIN}) AS "xminAge",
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
      (SELECT CASE WHEN bool_and(indisvalid) IS FALSE THEN json_agg(indexrelid::int8 ORDER BY indisvalid) ELSE '[]' END FROM pg_index WHERE indrelid = ${tableOid}::oid
        AND indexrelid IN (SELECT relation FROM ours WHERE granted AND mode = 'ShareUpdateExclusiveLock')) AS "heldIndexOids",
      (SELECT nullif(index_relid, 0) FROM pg_stat_progress_create_index WHERE pid = own.pid) AS "builtIndexOid",
      ${standbyLags(replication)} AS standbys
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

/** A role that may not see when a backend started goes by its process id alone. */
export async function isAlive(session: Session, { pid, startedAt }: Backend): Promise<boolean> {
  const rows = await session.read(
    sql`SELECT FROM pg_stat_activity WHERE pid = ${pid} AND (${BACKEND_START} = ${startedAt}) IS NOT FALSE`,
  );
  return rows.length > 0;
}

/** Waits until it is gone. True if it was still running a statement. */
export async function endBackend(session: Session, backend: Backend): Promise<boolean> {
  const { pid, startedAt } = backend;
  // Usually it has gone by itself, and then the role needs no right to end it.
  if (!(await isAlive(session, backend))) return false;
  const [row] = await session.read<{ wasActive: boolean; hasEnded: boolean }>(sql`
    SELECT state = 'active' AS "wasActive", pg_terminate_backend(pid, ${TIMEOUT_MS}) AS "hasEnded"
    FROM pg_stat_activity WHERE pid = ${pid} AND ${BACKEND_START} = ${startedAt}`);
  if (row && !row.hasEnded && (await isAlive(session, backend)))
    throw new Problem("conflict", `Its backend, session ${pid}, has been told to end, and is still there.`);
  return row?.wasActive ?? false;
}
