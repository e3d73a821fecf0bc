import type { Archiver, Slot, StandbyLag } from "../model/situation.ts";
import { readOne, type Session } from "./session.ts";
import { sql } from "./sql.ts";

// Who needs a primary's WAL, and how far behind they are.

/** A backup or pg_receivewal replays nothing. A row without a state is hidden from this role. */
export const STANDBYS = sql`(SELECT coalesce(json_agg(json_build_object('name', application_name, 'bytes', behind,
    'ms', CASE WHEN behind > 0 THEN 1000 * date_part('epoch', replay_lag) END)), '[]')
  FROM pg_stat_replication, LATERAL (SELECT pg_current_wal_lsn() - replay_lsn AS behind) AS position
  WHERE state IS NULL OR replay_lsn IS NOT NULL)`;

const SLOTS = sql`(SELECT coalesce(json_agg(json_build_object('name', slot_name, 'isActive', active,
    'retainedBytes', pg_current_wal_lsn() - restart_lsn, 'safeBytes', safe_wal_size)), '[]')
  FROM pg_replication_slots WHERE restart_lsn IS NOT NULL)`;

interface ArchiverRow {
  isFailing: boolean;
  lastArchived: string | null;
  lastFailed: string | null;
  position: number;
  segmentBytes: number;
  mayList: boolean;
}

const ARCHIVER = sql`(SELECT json_build_object('isFailing', coalesce(last_failed_time > coalesce(last_archived_time, '-infinity'), false),
    'lastArchived', last_archived_wal, 'lastFailed', last_failed_wal, 'position', pg_current_wal_lsn() - '0/0',
    'segmentBytes', pg_size_bytes(current_setting('wal_segment_size')),
    'mayList', has_function_privilege('pg_ls_archive_statusdir()', 'EXECUTE'))
  FROM pg_stat_archiver WHERE current_setting('archive_mode') <> 'off')`;

/** A file's name is its timeline, the upper half of its position, and its number within that. */
function startOf(fileName: string | null, segmentBytes: number): number | null {
  const [, high, low] = /^[\dA-F]{8}([\dA-F]{8})([\dA-F]{8})$/.exec(fileName ?? "") ?? [];
  return high && low ? Number.parseInt(high, 16) * 2 ** 32 + Number.parseInt(low, 16) * segmentBytes : null;
}

/** Where the counters name no segment, the files that wait are counted. */
async function readArchiver(session: Session, row: ArchiverRow): Promise<Archiver> {
  const { isFailing, lastArchived, lastFailed, position, segmentBytes, mayList } = row;
  const start = startOf(isFailing ? lastFailed : lastArchived, segmentBytes);
  if (start !== null)
    return { isFailing, backlogBytes: Math.max(0, position - start - (isFailing ? 0 : segmentBytes)) };
  if (!mayList) return { isFailing, backlogBytes: null };
  const { count } = await readOne<{ count: number }>(
    session,
    sql`SELECT count(*) FROM pg_ls_archive_statusdir() WHERE name ~ '^[0-9A-F]{24}[.]ready$'`,
  );
  return { isFailing, backlogBytes: count * segmentBytes };
}

interface Replication {
  standbys: StandbyLag[];
  slots: Slot[];
  archiver: Archiver | null;
}

/** Of a primary only. */
export async function readReplication(session: Session): Promise<Replication> {
  const row = await readOne<Omit<Replication, "archiver"> & { archiver: ArchiverRow | null }>(
    session,
    sql`SELECT ${STANDBYS} AS standbys, ${SLOTS} AS slots, ${ARCHIVER} AS archiver`,
  );
  return { ...row, archiver: row.archiver && (await readArchiver(session, row.archiver)) };
}
