import type { NodeFacts } from "../model/cluster.ts";
import type { CatalogDatabase } from "../model/database.ts";
import { AURORA_READERS, IS_AURORA } from "./aurora.ts";
import { decodeAsUtf8, escapedBytes } from "./names.ts";
import { OptionalReadings } from "./optional-readings.ts";
import { readOne, type Session } from "./session.ts";
import { sql } from "./sql.ts";

// What is asked of a server as a whole.

const SYSTEM_IDENTIFIER = sql`(SELECT system_identifier::text FROM pg_control_system())`;
const STARTED_AT = sql`to_char(pg_postmaster_start_time() AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')`;
const UPSTREAM = sql`(SELECT json_build_object('host', sender_host, 'port', sender_port) FROM pg_stat_wal_receiver
  WHERE sender_host IS NOT NULL)`;
/** A logical sender has a database, and a backup replays nothing. A row without a state is hidden from this role. */
const STREAMING_COUNT = sql`(SELECT count(*) FROM pg_stat_replication r JOIN pg_stat_activity a USING (pid)
  WHERE a.datid IS NULL AND (r.state IS NULL OR r.replay_lsn IS NOT NULL))`;

export async function readNodeFacts(
  session: Session,
  optional: OptionalReadings = new OptionalReadings(),
): Promise<NodeFacts> {
  const { isStandby, isAurora } = await readOne<{ isStandby: boolean; isAurora: boolean }>(
    session,
    sql`SELECT pg_is_in_recovery() AS "isStandby", ${IS_AURORA} AS "isAurora"`,
  );
  // Every Aurora instance lists all the readers, so only the writer counts them.
  const readerCount =
    isAurora && !isStandby ? sql`(SELECT count(*) FROM ${AURORA_READERS} AS reader)` : sql`0`;
  const facts = await optional.columns<Omit<NodeFacts, "role">>(session, {
    systemIdentifier: ["systemIdentifier", SYSTEM_IDENTIFIER],
    startedAt: ["startTime", STARTED_AT],
    // Aurora has no WAL receiver, and would log an error at every snapshot.
    upstream: ["upstream", isStandby && !isAurora ? UPSTREAM : sql`NULL`],
    standbyCount: ["standbys", sql`${STREAMING_COUNT} + ${readerCount}`],
  });
  return { ...facts, role: isStandby ? "standby" : "primary" };
}

export async function readWalPosition(session: Session): Promise<number> {
  const { bytes } = await readOne<{ bytes: number }>(
    session,
    sql`SELECT (CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END - '0/0')::float8 AS bytes`,
  );
  return bytes;
}

/** Templates are left out, since a connection to one makes CREATE DATABASE fail. The entry comes first. */
export async function listDatabases(session: Session): Promise<CatalogDatabase[]> {
  const rows = await session.read<{
    oid: number;
    escaped: string;
    isEntry: boolean;
    mayConnect: boolean;
  }>(sql`
    SELECT oid, ${escapedBytes(sql`datname`)} AS escaped, datname = current_database() AS "isEntry",
      has_database_privilege(oid, 'CONNECT') AS "mayConnect"
    FROM pg_database WHERE datname = current_database() OR (datallowconn AND NOT datistemplate AND datconnlimit <> -2)
    ORDER BY 3 DESC, datname`);
  return rows.map(({ oid, escaped, isEntry, mayConnect }) => {
    // This catalog is shared, so a name is in whichever encoding its creator used.
    const name = decodeAsUtf8(escaped);
    const denied = mayConnect
      ? null
      : "This role may not connect to it. Grant it CONNECT, or exclude the database.";
    const refusal =
      name === null
        ? "Its name is not in UTF-8, so Leafwatch cannot ask for it. Rename or exclude it."
        : denied;
    return { oid, name: name ?? escaped, isEntry, refusal: isEntry ? null : refusal };
  });
}

/** Null if it has been dropped. */
export async function readDatabaseName(session: Session, oid: number): Promise<string | null> {
  const [row] = await session.read<{ escaped: string }>(
    sql`SELECT ${escapedBytes(sql`datname`)} AS escaped FROM pg_database WHERE oid = ${oid}::oid`,
  );
  return row ? (decodeAsUtf8(row.escaped) ?? row.escaped) : null;
}
