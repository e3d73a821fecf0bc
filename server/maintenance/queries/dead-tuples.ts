import type { DeadTupleCounts } from "../../catalog/model/horizon.ts";
import { readOne, type Session } from "../../platform/connections/session.ts";
import { numbers, sql } from "../../platform/connections/sql.ts";

export function readDeadTupleCounts(session: Session, tableOids: number[]): Promise<DeadTupleCounts> {
  return readOne(
    session,
    sql`SELECT sum(pg_stat_get_dead_tuples(oid))::float8 AS "deadTuples",
      sum(pg_stat_get_tuples_updated(oid) + pg_stat_get_tuples_deleted(oid))::float8 AS "updatesAndDeletes",
      sum(pg_stat_get_vacuum_count(oid))::float8 AS "vacuumCount"
    FROM pg_class WHERE oid = ANY (${numbers(tableOids)}::oid[])`,
  );
}
