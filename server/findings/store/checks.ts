import type { Queries } from "../../platform/store/store.ts";
import type { CheckedDatabase, IndexChecks, UncheckedIndexes } from "../model/verdict.ts";

// How each check ended at the last diagnosis.

/** Most indexes end alike and stay so. Each outcome is sent once, and only rows that change are written. */
export async function saveChecks(
  tx: Queries,
  databaseId: number,
  byIndex: Iterable<[{ id: number }, IndexChecks]>,
  unchecked: UncheckedIndexes[],
): Promise<void> {
  const ids = new Map<string, number[]>();
  for (const [{ id }, checks] of byIndex) {
    const json = JSON.stringify(checks);
    if (!ids.get(json)?.push(id)) ids.set(json, [id]);
  }
  const outcomes = [...ids].map(([checks, indexIds]) => ({ checks, indexIds }));
  await tx.$executeRaw`
    INSERT INTO index_checks (index_id, checks)
    SELECT id, given.checks
    FROM json_to_recordset(${JSON.stringify(outcomes)}::json) AS given (checks text, "indexIds" int[]), unnest("indexIds") AS id
    WHERE given.checks IS DISTINCT FROM (SELECT checks FROM index_checks WHERE index_id = id)
    ON CONFLICT (index_id) DO UPDATE SET checks = excluded.checks`;
  await tx.$executeRaw`UPDATE databases SET unchecked = ${JSON.stringify(unchecked)}::jsonb WHERE id = ${databaseId}`;
}

export interface StoredDatabaseChecks extends CheckedDatabase {
  clusterId: number;
  waitingCount: number;
}

/** Of the clusters' watched databases. */
export function readDatabaseChecks(db: Queries, clusterIds: number[]): Promise<StoredDatabaseChecks[]> {
  return db.$queryRaw`
    SELECT d.cluster_id AS "clusterId", d.name, d.problem, d.unread, d.unchecked, coalesce(waiting.count, 0) AS "waitingCount"
    FROM databases d LEFT JOIN (
      SELECT database_id, count(*)::int FROM findings WHERE waiting_since IS NOT NULL GROUP BY database_id
    ) AS waiting ON waiting.database_id = d.id
    WHERE d.is_watched AND d.dropped_at IS NULL AND d.cluster_id = ANY (${clusterIds}::int[]) ORDER BY d.name`;
}
