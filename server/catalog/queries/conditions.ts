import { IS_MANAGED } from "../../clusters/queries/managed-services.ts";
import type { OptionalReadings } from "../../clusters/queries/optional-readings.ts";
import { escapedBytes, readable } from "../../platform/connections/names.ts";
import { readOne, type Session } from "../../platform/connections/session.ts";
import { sql } from "../../platform/connections/sql.ts";
import type { Conditions, Horizon } from "../model/horizon.ts";

// What holds VACUUM back in a database, and where indexes are being built. Only a primary knows.

/**
 * Whether the xmin of pg_stat_activity's row `a` holds anything back on its own account. VACUUM and logical
 * decoding show one that PostgreSQL ignores. A parallel worker shares its leader's, and the leader has a row too.
 */
export const HOLDS_SNAPSHOT = sql`(a.backend_xmin IS NOT NULL AND a.pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
  AND (a.backend_type = 'parallel worker' OR (a.backend_type = 'walsender' AND a.datid IS NOT NULL AND a.query LIKE 'START_REPLICATION%')) IS NOT TRUE)`;

const TASK = sql`CASE WHEN a.pid IN (SELECT pid FROM pg_stat_progress_create_index) THEN 'index-build'
  WHEN a.backend_type IS NULL THEN 'hidden'
  WHEN a.query LIKE '/* leafwatch */%' THEN 'leafwatch'
  WHEN a.application_name IN ('pg_dump', 'pg_dumpall') THEN 'backup'
  WHEN a.backend_type = 'walsender' OR a.backend_type LIKE 'logical replication%' THEN 'replication'
  WHEN a.backend_type <> 'client backend' THEN 'background' END`;

/**
 * A snapshot is only as old as the oldest transaction that was running, in whichever database. So the rows
 * that `count` give the age, and of all rows of that age the one that owns the id is to blame. Of the processes
 * with no database, only a WAL sender holds anything: its standby's feedback.
 */
const HOLDERS = sql`
  SELECT CASE WHEN datid IS NULL THEN 'standby-feedback' ELSE 'transaction' END AS kind,
    CASE WHEN datid IS NULL THEN application_name ELSE pid::text END AS name, held.xid, held.owns,
    CASE WHEN datid IS NOT NULL THEN xact_start END AS since,
    CASE WHEN datid IS NOT NULL THEN concat_ws(', ', coalesce(usename, backend_type), nullif(application_name, ''), state) END AS detail,
    NULL::bool AS "isActive", CASE WHEN datid IS NOT NULL THEN ${TASK} END AS task,
    datid IS NULL OR datname = current_database() AS counts
  FROM pg_stat_activity a,
    LATERAL (VALUES (backend_xid, true), (CASE WHEN ${HOLDS_SNAPSHOT} THEN backend_xmin END, false)) AS held (xid, owns)
  WHERE held.xid IS NOT NULL AND pid <> pg_backend_pid() AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
    AND (datid IS NOT NULL OR coalesce(backend_type, 'walsender') = 'walsender')
  UNION ALL
  SELECT 'prepared-transaction', gid, transaction, true, prepared, NULL, NULL, NULL, database = current_database() FROM pg_prepared_xacts
  UNION ALL
  SELECT 'slot', slot_name, xmin, false, NULL, NULL, active, NULL, true FROM pg_replication_slots WHERE xmin IS NOT NULL`;

/** A role that may not see what a session does cannot tell a running VACUUM's workers from other sessions. */
const HORIZON = sql`(
  WITH holders AS MATERIALIZED (SELECT *, age(xid) FROM (${HOLDERS}) AS found),
    oldest AS (SELECT greatest(max(age), 0) AS age FROM holders WHERE counts)
  SELECT json_build_object('at', clock_timestamp(), 'ageTransactions', oldest.age,
    'holder', CASE WHEN kind IS NOT NULL THEN json_build_object('kind', kind, 'name', ${escapedBytes(sql`name`)},
      'literal', ${escapedBytes(sql`quote_literal(name)`)}, 'xid', xid, 'since', since, 'detail', ${escapedBytes(sql`detail`)},
      'isActive', "isActive", 'task', task) END,
    'mayBeVacuum', task = 'hidden' AND NOT owns AND EXISTS (SELECT FROM pg_stat_progress_vacuum WHERE datname = current_database()))
  FROM oldest LEFT JOIN LATERAL (
    SELECT * FROM holders WHERE age = oldest.age AND age > 0 AND (counts OR owns) ORDER BY owns DESC, since NULLS FIRST LIMIT 1
  ) AS holder ON true)`;

type VacuumSettings = Pick<Conditions, "hasAutovacuum" | "tracksCounts" | "allowsAlterSystem">;

const SETTINGS = sql`current_setting('autovacuum')::bool AND current_setting('track_counts')::bool AS "hasAutovacuum",
  current_setting('track_counts')::bool AS "tracksCounts",
  NOT ${IS_MANAGED} AND current_setting('allow_alter_system', true) IS DISTINCT FROM 'off' AS "allowsAlterSystem"`;

function toHorizon({ at, ageTransactions, holder }: Horizon): Horizon {
  const named = holder && {
    ...holder,
    name: readable(holder.name),
    literal: readable(holder.literal),
    detail: holder.detail && readable(holder.detail),
    task: holder.task ?? undefined,
  };
  return { at: new Date(at).toISOString(), ageTransactions, holder: named };
}

export async function readVacuumConditions(
  session: Session,
  optional: OptionalReadings,
): Promise<VacuumSettings & Pick<Conditions, "horizon">> {
  const row = await optional.attempt("horizon", () =>
    readOne<VacuumSettings & { horizon: Horizon & { mayBeVacuum: boolean | null } }>(
      session,
      sql`SELECT ${SETTINGS}, ${HORIZON} AS horizon`,
    ),
  );
  if (!row) return { ...(await readOne<VacuumSettings>(session, sql`SELECT ${SETTINGS}`)), horizon: null };
  if (row.horizon.holder?.task === "hidden")
    optional.miss(
      "horizon",
      "This role cannot see other roles' sessions in pg_stat_activity. Grant it pg_read_all_stats.",
    );
  return { ...row, horizon: row.horizon.mayBeVacuum ? null : toHorizon(row.horizon) };
}

/**
 * Tables and indexes that a build, a rebuild or a concurrent drop is working on. Each holds its lock from start to
 * end. A lock on a table counts only if it is a build's, or any VACUUM would hide a leftover.
 */
export async function findRelationsInWork(session: Session): Promise<number[]> {
  const rows = await session.read<{ oid: number }>(sql`
    SELECT DISTINCT c.oid FROM pg_locks l JOIN pg_class c ON c.oid = l.relation
    WHERE l.mode IN ('ShareUpdateExclusiveLock', 'ShareLock') AND l.granted
      AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND (c.relkind = 'i' OR l.pid IN (SELECT pid FROM pg_stat_progress_create_index))`);
  return rows.map(({ oid }) => oid);
}
