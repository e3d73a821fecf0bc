import type { Horizon } from "../model/horizon.ts";
import { escapedBytes, readable } from "./names.ts";
import { readOne, type Session } from "./session.ts";
import { sql } from "./sql.ts";

// What holds VACUUM back in a database, and where indexes are being built. Only a primary knows.

/**
 * A snapshot is only as old as the oldest transaction that was running, in whichever database. So the rows
 * that `count` give the age, and of all rows of that age the one that owns the id is to blame.
 */
const HOLDERS = sql`
  SELECT CASE WHEN datid IS NULL THEN 'standby-feedback' ELSE 'transaction' END AS kind,
    CASE WHEN datid IS NULL THEN application_name ELSE pid::text END AS name, held.xid, held.owns,
    CASE WHEN datid IS NOT NULL THEN xact_start END AS since,
    CASE WHEN datid IS NOT NULL THEN concat_ws(', ', usename, nullif(application_name, ''), state) END AS detail,
    NULL::bool AS "isActive", datid IS NULL OR datname = current_database() AS counts
  FROM pg_stat_activity, LATERAL (VALUES (backend_xid, true), (backend_xmin, false)) AS held (xid, owns)
  WHERE held.xid IS NOT NULL AND pid <> pg_backend_pid() AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
  UNION ALL
  SELECT 'prepared-transaction', gid, transaction, true, prepared, NULL, NULL, database = current_database() FROM pg_prepared_xacts
  UNION ALL
  SELECT 'slot', slot_name, xmin, false, NULL, NULL, active, true FROM pg_replication_slots WHERE xmin IS NOT NULL`;

interface HorizonRow extends Horizon {
  hasAutovacuum: boolean;
}

export async function readHorizon(session: Session): Promise<{ horizon: Horizon; hasAutovacuum: boolean }> {
  const { holder, hasAutovacuum, at, ageTransactions } = await readOne<HorizonRow>(
    session,
    sql`WITH holders AS MATERIALIZED (SELECT *, age(xid) FROM (${HOLDERS}) AS found),
      oldest AS (SELECT greatest(max(age), 0) AS age FROM holders WHERE counts)
    SELECT to_json(clock_timestamp()) AS at, oldest.age AS "ageTransactions",
      current_setting('autovacuum')::bool AND current_setting('track_counts')::bool AS "hasAutovacuum",
      (SELECT json_build_object('kind', kind, 'name', ${escapedBytes(sql`name`)}, 'literal', ${escapedBytes(sql`quote_literal(name)`)},
          'xid', xid, 'since', since, 'detail', ${escapedBytes(sql`detail`)}, 'isActive', "isActive")
        FROM holders WHERE age = oldest.age AND age > 0 AND (counts OR owns) ORDER BY owns DESC, since NULLS FIRST LIMIT 1) AS holder
    FROM oldest`,
  );
  const named = holder && {
    ...holder,
    name: readable(holder.name),
    literal: readable(holder.literal),
    detail: holder.detail && readable(holder.detail),
  };
  return { horizon: { at: new Date(at).toISOString(), ageTransactions, holder: named }, hasAutovacuum };
}

/**
 * Tables and indexes that a concurrent build, rebuild or drop is at work on. Each holds its lock from start to
 * end. A lock on a table counts only if it is a build's, or any VACUUM would hide a leftover.
 */
export async function findRelationsInWork(session: Session): Promise<number[]> {
  const rows = await session.read<{ oid: number }>(sql`
    SELECT DISTINCT c.oid FROM pg_locks l JOIN pg_class c ON c.oid = l.relation
    WHERE l.mode = 'ShareUpdateExclusiveLock' AND l.granted
      AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND (c.relkind = 'i' OR l.pid IN (SELECT pid FROM pg_stat_progress_create_index))`);
  return rows.map(({ oid }) => oid);
}
