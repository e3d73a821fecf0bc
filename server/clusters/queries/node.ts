import { readOne, type Session } from "../../platform/connections/session.ts";
import { sql } from "../../platform/connections/sql.ts";
import type { NodeFacts } from "../model.ts";
import { AURORA_READERS, IS_AURORA } from "./managed-services.ts";
import { OptionalReadings } from "./optional-readings.ts";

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

/** In bytes. Null if the server refuses, as Aurora does unless wal_level is logical. */
export function readWalPosition(
  session: Session,
  optional: OptionalReadings = new OptionalReadings(),
): Promise<number | null> {
  return optional.attempt("walPosition", async () => {
    const { bytes } = await readOne<{ bytes: number | null }>(
      session,
      sql`SELECT (CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END - '0/0')::float8 AS bytes`,
    );
    return bytes;
  });
}

// Who needs a primary's WAL, and how far behind they are.

/** Decides which views and functions the statements below may name. */
export interface ReplicationKind {
  isAurora: boolean;
  isArchiving: boolean;
  /** Why the server does not give its WAL position. Null if it does. */
  positionRefusal: string | null;
}

export async function readReplicationKind(session: Session): Promise<ReplicationKind> {
  const kind = await readOne<Omit<ReplicationKind, "positionRefusal">>(
    session,
    sql`SELECT ${IS_AURORA} AS "isAurora", current_setting('archive_mode') <> 'off' AS "isArchiving"`,
  );
  const optional = new OptionalReadings();
  await optional.attempt("walPosition", () => session.read(sql`SELECT pg_current_wal_lsn()`));
  return { ...kind, positionRefusal: optional.reasonFor("walPosition") };
}
