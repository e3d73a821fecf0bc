import { groupBy } from "../../platform/model/grouping.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { CheckedDatabase, IndexChecks, UncheckedIndexes } from "../model.ts";
import { type CheckResults, isUnchecked } from "../rules/subject.ts";

// How each check ended at the last diagnosis.

/** Most indexes end alike and stay so. Each outcome is sent once, and only rows that change are written. */
export async function saveChecks(
  tx: Queries,
  databaseId: number,
  byIndex: Iterable<[{ id: number }, IndexChecks]>,
  unchecked: UncheckedIndexes[],
  verifiedCount: number,
): Promise<void> {
  const outcomes = [...groupBy([...byIndex], ([, checks]) => checks)].map(([checks, alike]) => ({
    checks: JSON.stringify(checks),
    indexIds: alike.map(([{ id }]) => id),
  }));
  await tx.$executeRaw`
    INSERT INTO index_checks (index_id, checks)
    SELECT id, given.checks
    FROM json_to_recordset(${JSON.stringify(outcomes)}::json) AS given (checks text, "indexIds" int[]), unnest("indexIds") AS id
    WHERE given.checks IS DISTINCT FROM (SELECT checks FROM index_checks WHERE index_id = id)
    ON CONFLICT (index_id) DO UPDATE SET checks = excluded.checks`;
  await tx.$executeRaw`UPDATE databases SET unchecked = ${JSON.stringify(unchecked)}::jsonb, verified_count = ${verifiedCount}
    WHERE id = ${databaseId}`;
}

/** Keeps, for each table's page, why its bloat was not checked. Only rows that change are written. */
export async function saveTableChecks(
  tx: Queries,
  byTable: Iterable<[{ id: number }, CheckResults]>,
): Promise<void> {
  const rows = [...byTable].map(([{ id }, { "table-bloat": result }]) => ({
    id,
    unchecked: isUnchecked(result) ? { reason: result.reason, isBlindSpot: result.isBlindSpot } : null,
  }));
  await tx.$executeRaw`UPDATE table_states s SET unchecked = given.unchecked
    FROM jsonb_to_recordset(${JSON.stringify(rows)}::jsonb) AS given (id int, unchecked jsonb)
    WHERE s.table_id = given.id AND s.unchecked IS DISTINCT FROM given.unchecked`;
}

export interface StoredDatabaseChecks extends CheckedDatabase {
  clusterId: number;
  waitingCount: number;
}

/** Of the clusters' watched databases. */
export function readDatabaseChecks(db: Queries, clusterIds: number[]): Promise<StoredDatabaseChecks[]> {
  return db.$queryRaw`
    SELECT d.cluster_id AS "clusterId", d.name, d.problem, d.unread, d.unchecked, d.verified_count AS "verifiedCount",
      coalesce(waiting.count, 0) AS "waitingCount"
    FROM databases d LEFT JOIN (
      SELECT database_id, count(*)::int FROM findings WHERE waiting_since IS NOT NULL GROUP BY database_id
    ) AS waiting ON waiting.database_id = d.id
    WHERE d.is_watched AND d.dropped_at IS NULL AND d.cluster_id = ANY (${clusterIds}::int[]) ORDER BY d.name`;
}
