import { AURORA_READERS } from "../../clusters/queries/managed-services.ts";
import type { ReplicationKind } from "../../clusters/queries/node.ts";
import type { OptionalReadings } from "../../clusters/queries/optional-readings.ts";
import { readOne, type Session } from "../../platform/connections/session.ts";
import { type Sql, sql } from "../../platform/connections/sql.ts";
import type { SafetyCheck } from "../model/operation.ts";
import type { Archiver, Slot, StandbyLag } from "../model/server-state.ts";

function positionOf({ positionRefusal }: ReplicationKind): Sql {
  return positionRefusal === null ? sql`pg_current_wal_lsn()` : sql`NULL::pg_lsn`;
}

/** A backup or pg_receivewal replays nothing. A row without a state is hidden from this role. */
export function standbyLags(kind: ReplicationKind): Sql {
  const readers = kind.isAurora
    ? sql`UNION ALL SELECT name, NULL, lag_ms FROM ${AURORA_READERS} AS reader`
    : sql``;
  return sql`(SELECT coalesce(json_agg(standby), '[]') FROM (
    SELECT application_name AS name, behind AS bytes, CASE WHEN behind > 0 THEN 1000 * date_part('epoch', replay_lag) END AS ms
    FROM pg_stat_replication, LATERAL (SELECT ${positionOf(kind)} - replay_lsn AS behind) AS position
    WHERE state IS NULL OR replay_lsn IS NOT NULL
    ${readers}) AS standby)`;
}

function slots(kind: ReplicationKind): Sql {
  return sql`(SELECT coalesce(json_agg(json_build_object('name', slot_name, 'isActive', active,
      'retainedBytes', ${positionOf(kind)} - restart_lsn, 'safeBytes', safe_wal_size)), '[]')
    FROM pg_replication_slots WHERE restart_lsn IS NOT NULL)`;
}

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
  FROM pg_stat_archiver)`;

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

/** Of a primary only. What could not be read is left empty, and `optional` has it under the check that needs it. */
export async function readReplication(
  session: Session,
  kind: ReplicationKind,
  optional: OptionalReadings<SafetyCheck["topic"]>,
): Promise<Replication> {
  const row = await optional.columns<Omit<Replication, "archiver"> & { archiver: ArchiverRow | null }>(
    session,
    {
      standbys: ["lag", standbyLags(kind)],
      slots: ["wal", slots(kind)],
      // Aurora's storage makes the backups, whatever archive_mode says.
      archiver: ["wal", kind.isArchiving && !kind.isAurora ? ARCHIVER : sql`NULL`],
    },
  );
  const { archiver } = row;
  const found = {
    standbys: row.standbys ?? [],
    slots: row.slots ?? [],
    archiver: archiver && (await optional.attempt("wal", () => readArchiver(session, archiver))),
  };
  if (kind.positionRefusal !== null) {
    if (found.slots.length > 0) optional.miss("wal", kind.positionRefusal);
    if (!kind.isAurora && found.standbys.length > 0) optional.miss("lag", kind.positionRefusal);
  }
  return found;
}
