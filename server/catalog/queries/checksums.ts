import { readOne, type Session } from "../../platform/connections/session.ts";
import { type Sql, sql } from "../../platform/connections/sql.ts";
import type { ChecksumFailures, ChecksumReading } from "../model/checksums.ts";

interface Row {
  count: number | null;
  ageMs: number | null;
}

/** As an age, since the server's clock may differ from ours. */
function failuresOf(oid: Sql): Sql {
  return sql`json_build_object('count', pg_stat_get_db_checksum_failures(${oid}),
    'ageMs', 1000 * date_part('epoch', now() - pg_stat_get_db_checksum_last_failure(${oid})))`;
}

function toFailures({ count, ageMs }: Row): ChecksumFailures {
  return { count: count ?? 0, lastAt: ageMs === null ? null : new Date(Date.now() - ageMs).toISOString() };
}

/** Null if the cluster has no data checksums. */
export async function readChecksumFailures(session: Session): Promise<ChecksumReading | null> {
  const { own, shared } = await readOne<Record<keyof ChecksumReading, Row>>(
    session,
    sql`SELECT ${failuresOf(sql`oid`)} AS own, ${failuresOf(sql`0::oid`)} AS shared
      FROM pg_database WHERE datname = current_database()`,
  );
  return own.count === null ? null : { own: toFailures(own), shared: toFailures(shared) };
}
