import type { Session } from "../../platform/connections/session.ts";
import { numbers, sql } from "../../platform/connections/sql.ts";

/** The partitions one level below each of these tables. */
export function readPartitions(
  session: Session,
  oids: number[],
): Promise<{ oid: number; parentOid: number }[]> {
  return session.read(sql`
    SELECT inhrelid AS oid, inhparent AS "parentOid" FROM pg_inherits
    WHERE inhparent = ANY (${numbers(oids)}::oid[]) ORDER BY inhrelid`);
}
