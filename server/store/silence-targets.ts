import type { Queries } from "../platform/store/store.ts";

// What a new silence is checked against.

interface SilenceTarget {
  id: number;
  clusterId: number;
  tags: string[];
  clusterTags: string[];
}

export function readSilenceTargets(db: Queries): Promise<SilenceTarget[]> {
  return db.$queryRaw`SELECT id, cluster_id AS "clusterId", tags,
    ARRAY(SELECT unnest(tags) FROM servers WHERE cluster_id = v.cluster_id) AS "clusterTags" FROM servers v`;
}

export async function hasIndexLike(db: Queries, clusterIds: number[], pattern: string): Promise<boolean> {
  const like = pattern
    .replace(/[\\%_]/g, "\\$&")
    .replaceAll("*", "%")
    .replaceAll("?", "_");
  const rows = await db.$queryRaw<unknown[]>`
    SELECT 1 FROM indexes i JOIN databases d ON d.id = i.database_id
    WHERE d.cluster_id = ANY (${clusterIds}::int[]) AND d.is_watched AND i.dropped_at IS NULL
      AND (i.name LIKE ${like} OR i.schema_name || '.' || i.name LIKE ${like}) LIMIT 1`;
  return rows.length > 0;
}
