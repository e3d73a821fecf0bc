import { forgetTableSpaces, saveTableSpaces, toTableSpace } from "../../catalog/store/table-states.ts";
import type { Queries } from "../../platform/store/store.ts";
import { addUpPartitions } from "../roll-up.ts";

/** Gives a partitioned table a new point when some partition has one, or has come or gone. */
export async function rollUpTables(tx: Queries, clusterId: number, at: Date): Promise<void> {
  const stale = await tx.$queryRaw<{ id: number; partitions: (object | null)[] | null }[]>`
    SELECT p.id, jsonb_agg(cs.space) FILTER (WHERE c.id IS NOT NULL) AS partitions
    FROM databases d
    JOIN tables p ON p.database_id = d.id AND p.is_partitioned AND p.parent_id IS NULL AND p.dropped_at IS NULL
    JOIN table_states ps ON ps.table_id = p.id
    LEFT JOIN tables c ON c.parent_id = p.id AND c.dropped_at IS NULL AND NOT c.is_partitioned
    LEFT JOIN table_states cs ON cs.table_id = c.id
    WHERE d.cluster_id = ${clusterId} AND d.is_watched
    GROUP BY p.id, ps.table_id
    HAVING max(cs.measured_at) > ps.measured_at OR coalesce(sum(cs.size_bytes), 0) IS DISTINCT FROM ps.size_bytes`;
  const attempts = stale.map(({ id, partitions }) => ({
    tableId: id,
    at,
    space: addUpPartitions((partitions ?? []).map((space) => space && toTableSpace(space))),
    skip: null,
  }));
  await saveTableSpaces(tx, attempts);
  await forgetTableSpaces(
    tx,
    attempts.flatMap(({ tableId, space }) => (space ? [] : tableId)),
  );
}
