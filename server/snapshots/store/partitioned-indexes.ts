import { type Figures, NO_FIGURES } from "../../catalog/model/figures.ts";
import { camelCased } from "../../platform/model/field-names.ts";
import type { Queries } from "../../platform/store/store.ts";

export async function hasPartitioned(db: Queries, clusterId: number): Promise<boolean> {
  const count = await db.$executeRaw`SELECT FROM databases d WHERE cluster_id = ${clusterId} AND (
    EXISTS (SELECT FROM indexes WHERE database_id = d.id AND (is_partitioned OR parent_id IS NOT NULL))
    OR EXISTS (SELECT FROM tables WHERE database_id = d.id AND is_partitioned))`;
  return count > 0;
}

/** The partitioned indexes whose totals are out of date, each with the newest figures of its partitions. */
export async function staleParents(
  db: Queries,
  clusterId: number,
): Promise<{ id: number; partitions: (Figures | null)[] }[]> {
  const rows = await db.$queryRaw<{ id: number; partitions: (object | null)[] | null }[]>`
    SELECT p.id, jsonb_agg(cs.figures) FILTER (WHERE c.id IS NOT NULL) AS partitions
    FROM databases d
    JOIN indexes p ON p.database_id = d.id AND p.is_partitioned AND p.dropped_at IS NULL
    LEFT JOIN index_states ps ON ps.index_id = p.id
    LEFT JOIN indexes c ON c.parent_id = p.id AND c.dropped_at IS NULL
    LEFT JOIN index_states cs ON cs.index_id = c.id
    WHERE d.cluster_id = ${clusterId} AND d.is_watched
    GROUP BY p.id, ps.index_id
    HAVING ps.index_id IS NULL OR max(cs.measured_at) > ps.measured_at
      OR CASE WHEN count(c.id) = count(cs.size_bytes) THEN coalesce(sum(cs.size_bytes), 0) END IS DISTINCT FROM ps.size_bytes`;
  return rows.map(({ id, partitions }) => ({
    id,
    partitions: (partitions ?? []).map((figures) => figures && { ...NO_FIGURES, ...camelCased(figures) }),
  }));
}

/** A partitioned index is known to be unchanged up to the time that all of its partitions are. */
export async function confirmParents(db: Queries, clusterId: number): Promise<void> {
  await db.$executeRaw`
    UPDATE index_states ps SET unchanged_at = oldest.at FROM (
      SELECT c.parent_id, min(coalesce(cs.unchanged_at, cs.measured_at, '-infinity')) AS at
      FROM databases d JOIN indexes c ON c.database_id = d.id LEFT JOIN index_states cs ON cs.index_id = c.id
      WHERE d.cluster_id = ${clusterId} AND c.parent_id IS NOT NULL AND c.dropped_at IS NULL GROUP BY c.parent_id
    ) AS oldest
    WHERE ps.index_id = oldest.parent_id AND oldest.at > ps.measured_at`;
}
