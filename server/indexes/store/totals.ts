import { CLEAR_BLOAT, UNPREDICTED } from "../../catalog/store/database-totals.ts";
import * as findings from "../../findings/store/findings.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Droppable, DroppableQuery, IndexCountQuery, IndexCounts } from "../model.ts";
import { IS_HIDDEN_AS_EMPTY, indexesFor, matching } from "./indexes.ts";

// Totals that are not stored, since they depend on a list's filters or on which findings are snoozed.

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

export async function sumDroppable(db: Queries, query: DroppableQuery): Promise<Droppable> {
  const [droppable] = await db.$queryRaw<[Droppable]>`
    WITH named AS (
      SELECT DISTINCT f.index_id AS id ${findings.FROM} AND ${findings.matching({ ...query, state: "open" })}
        AND ${findings.IS_FREEING_DROP} AND f.bytes_at_stake IS NOT NULL
    )
    SELECT count(DISTINCT CASE WHEN i.parent_id IN (TABLE named) THEN i.parent_id ELSE i.id END)::int AS count,
      coalesce(sum(s.size_bytes), 0)::float8 AS "sizeBytes", coalesce(${CLEAR_BLOAT}, 0)::float8 AS "bloatBytes"
    FROM indexes i JOIN index_states s ON s.index_id = i.id
    WHERE i.id IN (TABLE named UNION SELECT c.id FROM named JOIN indexes c ON c.parent_id = named.id)
      AND i.dropped_at IS NULL AND NOT i.is_partitioned`;
  return droppable;
}
