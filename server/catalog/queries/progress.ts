import type { OptionalReadings } from "../../clusters/queries/optional-readings.ts";
import { readOne, type Session } from "../../platform/connections/session.ts";
import { type Sql, sql } from "../../platform/connections/sql.ts";
import type { NodeProgress } from "../model/continuity.ts";

/** The control file learns of a new timeline only at the next checkpoint. A WAL file's name has it at once. */
const TIMELINE = sql`('x' || left(pg_walfile_name(pg_current_wal_flush_lsn()), 8))::bit(32)::int`;
const COMMIT_COUNT = sql`(SELECT pg_stat_get_db_xact_commit(oid)::float8 FROM pg_database WHERE datname = current_database())`;
/** As seconds, which read the same in every session's time zone. */
const SHARED_RESET_TIMES = sql`json_build_array((SELECT date_part('epoch', stats_reset) FROM pg_stat_archiver),
  (SELECT date_part('epoch', stats_reset) FROM pg_stat_bgwriter))`;

/** Only a primary that writes WAL of its own has a timeline and an end of recovery. */
export async function readProgress(
  session: Session,
  optional: OptionalReadings,
  writesWal: boolean,
): Promise<NodeProgress> {
  const ofWal = (value: Sql): ["lineage", Sql] => ["lineage", writesWal ? value : sql`NULL`];
  return optional.columns<NodeProgress>(session, {
    readAt: ["lineage", sql`to_json(now())`],
    major: ["lineage", sql`current_setting('server_version_num')::int / 10000`],
    walSegmentBytes: ["lineage", sql`pg_size_bytes(current_setting('wal_segment_size'))::float8`],
    timeline: ofWal(TIMELINE),
    recoveryEndPosition: ofWal(sql`(pg_last_wal_replay_lsn() - '0/0')::float8`),
    lastReplayedAt: ofWal(sql`to_json(pg_last_xact_replay_timestamp())`),
    nextTransactionId: ["lineage", sql`pg_snapshot_xmax(pg_current_snapshot())::text::float8`],
    sharedResetSeconds: ["statisticsResets", SHARED_RESET_TIMES],
    commitCount: ["statisticsResets", COMMIT_COUNT],
  });
}

/**
 * A standby that has stopped following its primary shows the indexes as they once were. One that only restores
 * archived WAL has never received any, and is not expected to be connected.
 */
export async function checkReplay(session: Session, optional: OptionalReadings): Promise<void> {
  const replay = await optional.attempt("replay", () =>
    readOne<{ isPaused: boolean; isCutOff: boolean }>(
      session,
      sql`SELECT CASE WHEN pg_is_in_recovery() THEN pg_is_wal_replay_paused() END AS "isPaused",
        pg_is_in_recovery() AND pg_last_wal_receive_lsn() IS NOT NULL AND NOT EXISTS (SELECT FROM pg_stat_wal_receiver) AS "isCutOff"`,
    ),
  );
  if (replay?.isPaused)
    optional.miss("replay", "The standby's WAL replay is paused. Resume it, or scan the primary.");
  if (replay?.isCutOff)
    optional.miss(
      "replay",
      "The standby is not connected to its primary. Reconnect it, or scan the primary.",
    );
}
