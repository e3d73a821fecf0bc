import { DATABASES_WITH_TOTALS, droppableSums, UNPREDICTED } from "../../catalog/store/database-totals.ts";
import { withPartitionIds } from "../../catalog/store/tables.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Droppable, DroppableQuery, IndexCountQuery, IndexCounts } from "../model.ts";
import { IS_HIDDEN_AS_EMPTY, indexesFor, matching } from "./indexes.ts";

/** In other states than `present`, a list has a row for each partition that matches, and the others do not count. */
export async function countIndexes(db: Queries, query: IndexCountQuery): Promise<IndexCounts> {
  const [counts] = await db.$queryRaw<[IndexCounts]>`
    WITH listed AS (
      SELECT i.id, i.is_partitioned, ${IS_HIDDEN_AS_EMPTY} AS is_hidden ${indexesFor(query)} WHERE ${matching({ ...query, empty: "show" })}
    ), counted AS (
      SELECT id, bool_and(is_hidden) AS is_hidden FROM (
        SELECT id, is_hidden FROM listed WHERE NOT is_partitioned
        UNION ALL
        SELECT c.id, is_hidden FROM listed JOIN indexes c ON c.parent_id = listed.id
        WHERE listed.is_partitioned AND c.dropped_at IS NULL AND ${query.state === "present"}
      ) AS covered GROUP BY id
    )
    SELECT count(*)::int AS "indexCount", count(*) FILTER (WHERE is_hidden)::int AS "emptyCount",
      count(*) FILTER (WHERE i.schema_name = 'pg_toast')::int AS "toastCount",
      count(*) FILTER (WHERE s.source = 'estimate')::int AS "estimatedCount",
      count(*) FILTER (WHERE ${UNPREDICTED})::int AS "unpredictedCount"
    FROM counted JOIN indexes i USING (id) LEFT JOIN index_states s ON s.index_id = i.id`;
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
