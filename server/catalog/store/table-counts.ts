import { DAY_MS } from "../../platform/model/time.ts";
import { iso } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { UpdatedTable } from "../model/hot-updates.ts";
import type { CatalogTable, Listing } from "../model/listing.ts";
import { type CounterWindow, counterWindowOf, countsSince, TABLE_COUNTS } from "../model/table-counts.ts";

// The history of tables' scans and writes. A table that nothing happened to gets no row.

export const COUNT_COLUMNS = TABLE_COUNTS.map((name) => name.replace(/[A-Z]/g, "_$&").toLowerCase());

interface StoredTable {
  id: number;
  /** Running totals without our own scans: of every index that it has had, and of those that it has. */
  scans: number;
  presentScans: number;
  /** Our own, since the last reading. */
  sequentialScans: number;
}

/** By OID. amcheck reads the table once for each B-tree that it checks. */
async function readStoredTables(
  tx: Queries,
  { databaseId, serverId }: CountsReading,
  since: Date | null,
): Promise<Record<number, StoredTable | undefined>> {
  const [{ json }] = await tx.$queryRaw<[{ json: string | null }]>`
    SELECT json_object_agg(oid, known)::text AS json FROM (
      SELECT t.oid, t.id, coalesce(sum(scans), 0) AS scans, coalesce(sum(scans) FILTER (WHERE is_present), 0) AS "presentScans",
        coalesce(sum(checks), 0) AS "sequentialScans"
      FROM tables t LEFT JOIN LATERAL (
        SELECT i.dropped_at IS NULL AS is_present,
          (SELECT scan_count FROM index_usage WHERE (index_id, server_id) = (i.id, ${serverId})) AS scans,
          CASE WHEN access_method = 'btree' AND ${since !== null} THEN (SELECT count(*) FROM integrity_checks c
            WHERE c.index_id = i.id AND c.server_id = ${serverId} AND c.checked_at > ${since}::timestamptz 
              AND c.report::jsonb @> '{"methods": [{"method": "amcheck"}]}') END AS checks
        FROM indexes i WHERE i.table_id = t.id AND i.schema_name <> 'pg_toast' OFFSET 0
      ) AS used ON true
      WHERE t.database_id = ${databaseId} AND t.dropped_at IS NULL AND t.oid IS NOT NULL GROUP BY t.id
    ) AS known`;
  return JSON.parse(json ?? "{}");
}

/** In the order of `TABLE_COUNTS`. */
function countsOf({ counters }: CatalogTable, indexScanCount: number): number[] | null {
  if (!counters) return null;
  const { sequentialScanCount, rowsInserted, rowsUpdated, rowsDeleted, hotUpdateCount, newPageUpdateCount } =
    counters;
  const counts = [
    sequentialScanCount,
    rowsInserted,
    rowsUpdated,
    rowsDeleted,
    hotUpdateCount,
    newPageUpdateCount,
  ];
  return [...counts.map((count) => count ?? 0), indexScanCount];
}

export interface CountsReading {
  databaseId: number;
  serverId: number;
  at: Date;
  /** As by a crash, since this server's last reading. */
  wereLost: boolean;
}

/** Call it once the indexes' usage is saved. The first reading, and the first after a break, only set the start. */
export async function saveTableCounts(tx: Queries, reading: CountsReading, listing: Listing): Promise<void> {
  const { databaseId, serverId, at, wereLost } = reading;
  if (!listing.tables.some(({ counters }) => counters)) return;
  const [last] = await tx.$queryRaw<{ at: Date; counts: string }[]>`
    SELECT u.observed_at AS at, u.counts FROM table_usage u JOIN databases d ON d.id = u.database_id
    WHERE (u.database_id, u.server_id) = (${databaseId}, ${serverId}) AND u.observed_at < ${at}
      AND u.observed_at > coalesce(d.broken_at, '-infinity')`;
  const lastCounts: Record<number, number[] | undefined> = JSON.parse(last?.counts ?? "{}");
  const stored = await readStoredTables(tx, reading, last?.at ?? null);
  const current: typeof lastCounts = {};
  const rows: number[][] = [];
  for (const table of listing.tables) {
    const known = stored[table.oid];
    const counts = countsOf(table, known?.scans ?? 0);
    if (!counts) continue;
    current[table.oid] = counts;
    if (!last || !known) continue;
    // A new table can have the id of a dropped one, with the totals of its indexes.
    const start = lastCounts[table.oid] ?? counts.map(() => 0).with(-1, known.scans - known.presentScans);
    const [sequentialScans = 0, ...others] = countsSince(start, counts, wereLost);
    const added = [Math.max(0, sequentialScans - known.sequentialScans), ...others];
    if (added.some(Boolean)) rows.push([known.id, ...added]);
  }
  if (last && rows.length > 0)
    await tx.$executeRaw`
      INSERT INTO table_counts (since, until, table_id, ${Prisma.raw(COUNT_COLUMNS.join())})
      SELECT ${last.at}, ${at}, (r ->> 0)::int, ${Prisma.raw(COUNT_COLUMNS.map((_, n) => `(r ->> ${n + 1})::numeric`).join())}
      FROM jsonb_array_elements(${JSON.stringify(rows)}::jsonb) AS r ON CONFLICT DO NOTHING`;
  await tx.$executeRaw`
    INSERT INTO table_usage (database_id, server_id, observed_since, observed_at, counter_window, counts)
    VALUES (${databaseId}, ${serverId}, ${at}, ${at}, ${JSON.stringify(counterWindowOf(listing))}::jsonb, ${JSON.stringify(current)})
    ON CONFLICT (database_id, server_id) DO UPDATE SET observed_at = excluded.observed_at,
      counter_window = excluded.counter_window, counts = excluded.counts`;
}

export interface NodeWindow {
  serverId: number;
  observedSince: Date;
  observedAt: Date;
  window: CounterWindow;
}

/** Of each node that has given a database's counters. */
export function readCounterWindows(db: Queries, databaseId: number): Promise<NodeWindow[]> {
  return db.$queryRaw`SELECT server_id AS "serverId", observed_since AS "observedSince", observed_at AS "observedAt",
    counter_window AS window FROM table_usage WHERE database_id = ${databaseId}`;
}

const RECENT_MS = 7 * DAY_MS;

/**
 * By table: its updates of the last week, or since one of its indexes was created or dropped. A table is left out while
 * neither is on record, since the server's counters then say more.
 */
export async function readRecentUpdates(
  db: Queries,
  tableIds: number[],
  { observedSince, observedAt }: NodeWindow,
): Promise<Map<number, NonNullable<UpdatedTable["recentUpdates"]>>> {
  if (tableIds.length === 0) return new Map();
  const rows = await db.$queryRaw<({ id: number } & NonNullable<UpdatedTable["recentUpdates"]>)[]>`
    SELECT t.id, ${iso("start")} AS since, sums.* FROM tables t, LATERAL (
      SELECT greatest(max(greatest(dropped_at, CASE WHEN i.first_seen_at > t.first_seen_at THEN i.first_seen_at END)),
        ${new Date(observedAt.getTime() - RECENT_MS)}::timestamptz) AS start FROM indexes i WHERE i.table_id = t.id
    ) AS changed, LATERAL (
      SELECT coalesce(sum(update_count), 0)::float8 AS "updateCount", coalesce(sum(hot_update_count), 0)::float8 AS "hotUpdateCount",
        coalesce(sum(new_page_update_count), 0)::float8 AS "newPageUpdateCount"
      FROM table_counts WHERE table_id = t.id AND until > start AND since >= start
    ) AS sums
    WHERE t.id = ANY (${tableIds}::int[]) AND start > ${observedSince}`;
  return new Map(rows.map(({ id, ...updates }) => [id, updates]));
}
