import { HOLDS_SNAPSHOT } from "../../catalog/queries/conditions.ts";
import { escapedBytes, readable } from "../../platform/connections/names.ts";
import type { Session } from "../../platform/connections/session.ts";
import { numbers, type Sql, sql } from "../../platform/connections/sql.ts";
import type { OtherSession } from "../model/operation.ts";
import type { ConcurrentSession } from "../model/server-state.ts";
import { OPERATION_LOCK } from "./session.ts";

export const THIS_DATABASE = sql`(SELECT oid FROM pg_database WHERE datname = current_database())`;

export function msSince(time: Sql): Sql {
  return sql`(1000 * date_part('epoch', clock_timestamp() - ${time}))`;
}

/** The columns of an `OtherSession`, from pg_stat_activity as `a`. Pass the rows to `withReadableText`. */
export const SESSION_COLUMNS = sql`a.pid, ${msSince(sql`a.xact_start`)} AS "transactionMs",
  ${escapedBytes(sql`concat_ws(', ', coalesce(a.usename, a.backend_type), nullif(a.application_name, ''), a.state)`)} AS description`;

export function withReadableText<Row extends OtherSession>(rows: Row[]): Row[] {
  return rows.map((row) => ({ ...row, description: readable(row.description) }));
}

const CONFLICTING_LOCK = sql`min(h.mode) FILTER (WHERE h.mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock'))`;

const BUILDS_PLAIN_INDEX = sql`EXISTS (SELECT FROM pg_stat_progress_create_index p JOIN pg_index i ON i.indexrelid = p.index_relid
  WHERE p.pid = a.pid AND p.command LIKE '%CONCURRENTLY' AND i.indexprs IS NULL AND i.indpred IS NULL)`;

/** The oldest first. A prepared transaction has no snapshot, and is found through the lock on its own id. */
export async function readConcurrentSessions(
  session: Session,
  relationOids: number[],
  ownPid: number,
): Promise<ConcurrentSession[]> {
  const rows = await session.read<ConcurrentSession>(sql`
    WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted), held AS (
      SELECT * FROM locks WHERE locktype = 'relation' AND database = ${THIS_DATABASE} AND relation = ANY (${numbers(relationOids)}::oid[])
    )
    SELECT ${SESSION_COLUMNS}, ${HOLDS_SNAPSHOT} AS "hasSnapshot", ${BUILDS_PLAIN_INDEX} AS "buildsPlainIndex",
      own."locksTable", own."conflictingLock",
      CASE WHEN a.usesysid IS NOT NULL THEN NULL WHEN a.query LIKE '%to prevent wraparound)' THEN 'wraparound' ELSE 'plain' END AS autovacuum,
      EXISTS (SELECT FROM locks WHERE pid = a.pid AND ${OPERATION_LOCK}) AS "isRival"
    FROM pg_stat_activity a,
      LATERAL (SELECT count(*) > 0 AS "locksTable", ${CONFLICTING_LOCK} AS "conflictingLock" FROM held h WHERE h.pid = a.pid) AS own
    WHERE a.datname = current_database() AND a.pid NOT IN (pg_backend_pid(), ${ownPid}) AND a.backend_type IS DISTINCT FROM 'parallel worker'
      AND (${HOLDS_SNAPSHOT} OR own."locksTable")
    UNION ALL
    SELECT NULL, ${msSince(sql`p.prepared`)}, ${escapedBytes(sql`quote_literal(p.gid)`)}, false, false, true, ${CONFLICTING_LOCK}, NULL, false
    FROM pg_prepared_xacts p JOIN locks x ON x.transactionid = p.transaction AND x.pid IS NULL
    JOIN held h ON h.virtualtransaction = x.virtualtransaction AND h.pid IS NULL GROUP BY p.gid, p.prepared
    ORDER BY 2 DESC NULLS LAST`);
  return withReadableText(rows);
}

export async function hasRival(session: Session, ownPid: number): Promise<boolean> {
  return (
    (await session.read(sql`SELECT FROM pg_locks WHERE ${OPERATION_LOCK} AND pid <> ${ownPid}`)).length > 0
  );
}

export async function readsAllStats(session: Session): Promise<boolean> {
  return (await session.read(sql`SELECT WHERE pg_has_role('pg_read_all_stats', 'USAGE')`)).length > 0;
}
