import { inPages } from "../../platform/store/bulk.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { CounterGap } from "../lineage.ts";
import type { Counters } from "../model/usage.ts";
import { subtractOwnScans } from "./own-scans.ts";

export interface UsageReading {
  serverId: number;
  at: Date;
  countersResetAt: string | null;
  /** Since this server's last reading. */
  counterGap: CounterGap | null;
  indexes: ({ indexId: number } & Counters)[];
}

/** Below this, an index is not worth a mark for every VACUUM. */
const MARKED_FROM_BYTES = 1024 * 1024;

export async function saveUsage(tx: Queries, reading: UsageReading): Promise<void> {
  for (const indexes of inPages(reading.indexes)) await savePage(tx, { ...reading, indexes });
}

/**
 * An index may be younger than its table's counters. Each entry takes a visit to a page, so at the first reading its
 * visits limit the entries written.
 *
 * A counter below its last reading was reset, and all that it holds is new. The database's time of reset
 * also moves when one table is reset, so it cannot say what to add: it only keeps an index that may have
 * been used from looking idle.
 */
async function savePage(tx: Queries, reading: UsageReading): Promise<void> {
  const { serverId, at, countersResetAt, counterGap } = reading;
  const wereLost = counterGap === "lost";
  const indexes = await subtractOwnScans(tx, { ...reading, wereLost }, reading.indexes);
  // The store would parse the whole of `activity` for each field that it took from there.
  const rows = indexes.map(
    ({ indexId, scanCount, entriesRead, tableWrites, tableMaintenance, activity }) => ({
      indexId,
      scanCount,
      entriesRead,
      tableWrites,
      tableMaintenance,
      activity,
      vacuumed_at: activity.vacuumedAt,
      entries: activity.rowsInserted + activity.rowsMoved,
      visits: activity.pageVisitCount,
    }),
  );
  await tx.$executeRaw`
    WITH given AS (
      SELECT given.*, old.index_id IS NULL AS is_new, old.last_scan_count, old.vacuumed_at AS last_vacuumed_at,
        written.*,
        "scanCount" < old.last_scan_count OR "tableWrites" < old.table_writes OR "tableMaintenance" < old.table_maintenance
          OR (old.index_id IS NOT NULL AND (${wereLost} OR old.counters_reset_at IS DISTINCT FROM ${countersResetAt}::timestamptz)) AS was_reset
      FROM json_to_recordset(${JSON.stringify(rows)}::json) AS given ("indexId" int, "scanCount" bigint,
        "entriesRead" bigint, "tableWrites" bigint, "tableMaintenance" bigint, activity json, vacuumed_at timestamptz, entries bigint, visits bigint)
      LEFT JOIN index_usage old ON (old.index_id, old.server_id) = ("indexId", ${serverId}),
      LATERAL (SELECT CASE WHEN old.activity::text = given.activity::text THEN entries
        ELSE (old.activity ->> 'rowsInserted')::bigint + (old.activity ->> 'rowsMoved')::bigint END AS last_entries OFFSET 0) AS counted,
      LATERAL (SELECT CASE WHEN old.entries_written IS NULL THEN least(entries, visits)
          WHEN ${wereLost} OR entries < last_entries THEN old.entries_written + entries
          ELSE old.entries_written + coalesce(entries - last_entries, 0) END AS entries_written,
        CASE WHEN old.entries_written IS NULL THEN visits < entries ELSE old.is_written_bound END AS is_written_bound) AS written
    ), events AS (
      INSERT INTO index_events (index_id, at, kind, detail)
      SELECT "indexId", ${at}::timestamptz, 'reset'::index_event_kind, (SELECT name FROM servers WHERE id = ${serverId})
      FROM given WHERE was_reset
      UNION ALL
      SELECT "indexId", vacuumed_at, 'vacuumed', NULL FROM given JOIN index_states ON index_id = "indexId"
      WHERE NOT is_new AND vacuumed_at > coalesce(last_vacuumed_at, '-infinity') AND size_bytes >= ${MARKED_FROM_BYTES}
    )
    INSERT INTO index_usage AS old (index_id, server_id, last_scan_count, last_entries_read, scan_count, entries_read,
      counters_reset_at, observed_since, observed_at, table_writes, table_maintenance, activity, vacuumed_at, entries_written, is_written_bound, disturbed_at)
    SELECT "indexId", ${serverId}, "scanCount", "entriesRead", "scanCount", "entriesRead", ${countersResetAt}::timestamptz, ${at}, ${at},
      "tableWrites", "tableMaintenance", activity, vacuumed_at, entries_written, is_written_bound IS TRUE,
      CASE WHEN was_reset OR ${counterGap !== null} OR "scanCount" <> coalesce(last_scan_count, 0) THEN ${at}::timestamptz END
    FROM given
    ON CONFLICT (index_id, server_id) DO UPDATE SET
      scan_count = old.scan_count + excluded.scan_count
        - CASE WHEN excluded.scan_count < old.last_scan_count THEN 0 ELSE old.last_scan_count END,
      entries_read = old.entries_read + excluded.entries_read
        - CASE WHEN excluded.scan_count < old.last_scan_count OR excluded.entries_read < old.last_entries_read
          THEN 0 ELSE old.last_entries_read END,
      last_used_at = CASE WHEN excluded.scan_count > 0 AND (excluded.scan_count <> old.last_scan_count
        OR ${wereLost} OR excluded.counters_reset_at IS DISTINCT FROM old.counters_reset_at) THEN excluded.observed_at ELSE old.last_used_at END,
      last_scan_count = excluded.scan_count, last_entries_read = excluded.entries_read,
      table_writes = excluded.table_writes, table_maintenance = excluded.table_maintenance,
      entries_written = excluded.entries_written, is_written_bound = excluded.is_written_bound,
      activity = excluded.activity, vacuumed_at = excluded.vacuumed_at,
      disturbed_at = coalesce(excluded.disturbed_at, old.disturbed_at),
      counters_reset_at = excluded.counters_reset_at, observed_at = excluded.observed_at`;
}

export async function restartIdleTime(tx: Queries, indexId: number, at: Date): Promise<void> {
  await tx.indexUsage.updateMany({ where: { indexId }, data: { disturbedAt: at } });
}

/**
 * For a database whose counters could not be read. A JSON null in `activity` marks a reading as stale until the
 * next one replaces it. Scans may go uncounted meanwhile, so idle time starts again.
 */
export async function markCountersStale(
  tx: Queries,
  serverId: number,
  databaseId: number,
  at: Date,
): Promise<void> {
  await tx.$executeRaw`UPDATE index_usage SET activity = 'null', disturbed_at = ${at}
    WHERE server_id = ${serverId} AND index_id IN (SELECT id FROM indexes WHERE database_id = ${databaseId})`;
}

export async function startIdleTimeFrom(
  tx: Queries,
  serverId: number,
  databaseId: number,
  at: Date,
): Promise<void> {
  await tx.$executeRaw`UPDATE index_usage SET disturbed_at = least(${at}::timestamptz, now())
    WHERE server_id = ${serverId} AND greatest(observed_since, disturbed_at) < ${at}
      AND index_id IN (SELECT id FROM indexes WHERE database_id = ${databaseId})`;
}
