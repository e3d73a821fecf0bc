import { sumUpdates } from "../../catalog/model/hot-updates.ts";
import { TABLE_COUNTS } from "../../catalog/model/table-counts.ts";
import { COUNT_COLUMNS, readCounterWindows } from "../../catalog/store/table-counts.ts";
import { readTableStates } from "../../catalog/store/table-states.ts";
import { tableNotFound } from "../../catalog/store/tables.ts";
import type { HistoryQuery } from "../../platform/model/series.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { type CountedInterval, spreadCounts } from "../activity.ts";
import type { TableActivityHistory } from "../model.ts";

const SUMS = Prisma.raw(
  COUNT_COLUMNS.map((column, at) => `sum(${column})::float8 AS "${TABLE_COUNTS[at]}"`).join(),
);

/** Partitions that have been dropped keep their part in the history. */
export async function readTableActivity(
  db: Queries,
  tableId: number,
  query: HistoryQuery,
): Promise<TableActivityHistory> {
  const [table] = await db.$queryRaw<
    { databaseId: number; firstSeenAt: Date; droppedAt: Date | null; ids: number[] }[]
  >`
    SELECT database_id AS "databaseId", first_seen_at AS "firstSeenAt", dropped_at AS "droppedAt",
      id || ARRAY(SELECT id FROM tables WHERE parent_id = t.id) AS ids FROM tables t WHERE id = ${tableId}`;
  if (!table) throw tableNotFound(tableId);
  const { databaseId, ids, firstSeenAt, droppedAt } = table;
  const [from, to] = [new Date(query.from ?? 0), query.to ? new Date(query.to) : (droppedAt ?? new Date())];
  const [nodes, states, intervals, [{ indexScanCount, keptFrom }]] = await Promise.all([
    readCounterWindows(db, databaseId),
    readTableStates(db, databaseId, ids),
    db.$queryRaw<CountedInterval[]>`
      SELECT 1000 * date_part('epoch', since) AS "sinceMs", 1000 * date_part('epoch', until) AS "untilMs", ${SUMS}
      FROM table_counts WHERE table_id = ANY (${ids}::int[]) AND until > ${from} AND since < ${to} GROUP BY since, until`,
    db.$queryRaw<[{ indexScanCount: number; keptFrom: Date | null }]>`
      SELECT (SELECT coalesce(sum(scan_count), 0)::float8 FROM index_usage JOIN indexes i ON i.id = index_id
          WHERE table_id = ANY (${ids}::int[]) AND dropped_at IS NULL AND schema_name <> 'pg_toast') AS "indexScanCount",
        (SELECT min((regexp_match(pg_get_expr(relpartbound, 0), '''([^'']*)'''))[1]::timestamptz)
          FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = 'table_counts'::regclass) AS "keptFrom"`,
  ]);
  const commitCount = Math.max(0, ...nodes.map(({ window }) => window.commitCount ?? 0));
  const updates = sumUpdates(states, { indexScanCount, commitCount });
  if (nodes.length === 0) return { points: [], updates };
  // Outside these, the lack of a row does not mean that nothing happened.
  const watchedFromMs = Math.min(...nodes.map(({ observedSince }) => observedSince.getTime()));
  const fromMs = Math.max(from.getTime(), firstSeenAt.getTime(), keptFrom?.getTime() ?? 0, watchedFromMs);
  const toMs = Math.min(to.getTime(), Math.max(...nodes.map(({ observedAt }) => observedAt.getTime())));
  const points = spreadCounts(intervals, fromMs, toMs, query.maxPoints);
  const countsNewPages = updates !== null && updates.newPageUpdateCount !== null;
  return {
    points: points.map((point) => (countsNewPages ? point : { ...point, newPageUpdateCount: null })),
    updates,
  };
}
