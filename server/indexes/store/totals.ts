import { DATABASES_WITH_TOTALS, droppableSums, UNPREDICTED } from "../../catalog/store/database-totals.ts";
import { withPartitionIds } from "../../catalog/store/tables.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Droppable, DroppableQuery, IndexCountQuery, IndexCounts } from "../model.ts";
import { IS_HIDDEN_AS_EMPTY, indexesFor, matching } from "./indexes.ts";

/** In other states than `present`, a list has a row for each partition that matches, and the others do not count. */
export async function countIndexes(db: Queries, query: IndexCountQuery): Promise<IndexCounts> {
  const traits = Prisma.sql`i.id, i.schema_name = 'pg_toast' AS is_toast, s.source = 'estimate' AS is_estimated, ${UNPREDICTED} AS is_unpredicted`;
  const [counts] = await db.$queryRaw<[IndexCounts]>`
    WITH listed AS (
      SELECT ${traits}, ${IS_HIDDEN_AS_EMPTY} AS is_hidden, i.is_partitioned ${indexesFor(query)} WHERE ${matching({ ...query, empty: "show" })}
    ), covered AS (
      SELECT id, is_toast, is_estimated, is_unpredicted, is_hidden FROM listed WHERE NOT is_partitioned
      UNION ALL
      SELECT part.*, is_hidden FROM listed, LATERAL (
        SELECT ${traits} FROM indexes i LEFT JOIN index_states s ON s.index_id = i.id
        WHERE i.parent_id = listed.id AND i.dropped_at IS NULL OFFSET 0
      ) AS part
      WHERE listed.is_partitioned AND ${query.state === "present"}
    )
    SELECT count(*)::int AS "indexCount", count(*) FILTER (WHERE is_hidden)::int AS "emptyCount",
      count(*) FILTER (WHERE is_toast)::int AS "toastCount", count(*) FILTER (WHERE is_estimated)::int AS "estimatedCount",
      count(*) FILTER (WHERE is_unpredicted)::int AS "unpredictedCount"
    FROM (
      SELECT is_toast, is_estimated, is_unpredicted, bool_and(is_hidden) AS is_hidden FROM covered GROUP BY id, 1, 2, 3
    ) AS counted`;
  return counts;
}

/** Of a partition, its own part of an index that is to be dropped from its parent counts. */
export async function sumDroppable(db: Queries, { serverId, tableId }: DroppableQuery): Promise<Droppable> {
  const isWanted =
    serverId === undefined
      ? Prisma.sql`d.is_watched`
      : Prisma.sql`d.is_watched AND d.cluster_id = (SELECT cluster_id FROM servers WHERE id = ${serverId})`;
  const sums =
    tableId === undefined
      ? Prisma.sql`SELECT t.droppable_count AS count, t.droppable_bytes AS size, t.droppable_bloat_bytes AS bloat
          FROM ${DATABASES_WITH_TOTALS} WHERE ${isWanted}`
      : droppableSums(
          Prisma.sql`f.database_id = (SELECT d.id FROM tables t JOIN databases d ON d.id = t.database_id WHERE t.id = ${tableId} AND ${isWanted})`,
          Prisma.sql`i.table_id = ANY (${withPartitionIds(tableId)})`,
        );
  const [droppable] = await db.$queryRaw<[Droppable]>`
    SELECT coalesce(sum(count), 0)::int AS count, coalesce(sum(size), 0)::float8 AS "sizeBytes",
      coalesce(sum(bloat), 0)::float8 AS "bloatBytes" FROM (${sums}) AS sums`;
  return droppable;
}
