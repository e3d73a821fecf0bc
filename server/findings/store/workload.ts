import { fromJson } from "../../platform/store/columns.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { OpenSuggestion } from "../rules/workload/missing-index.ts";

// What a diagnosis needs of the advisor's last run.

export async function areStatementsRead(db: Queries, clusterId: number): Promise<boolean> {
  return (await db.server.count({ where: { clusterId, readsStatements: true } })) > 0;
}

/** The largest benefit first. */
export async function readSuggestions(
  db: Queries,
  databaseId: number,
): Promise<(OpenSuggestion & { id: number; tableId: number })[]> {
  const rows = await db.suggestion.findMany({
    where: { closedAt: null, table: { databaseId } },
    orderBy: [{ savedMs: "desc" }, { id: "asc" }],
  });
  return rows.map(({ id, tableId, suggestedAt, suggestion }) => ({
    ...fromJson<OpenSuggestion>(suggestion),
    ...{ id, tableId, suggestedAt: suggestedAt.toISOString() },
  }));
}

/** `indexId` is the index that covers it. */
export async function closeSuggestion(tx: Queries, id: number, indexId: number | null): Promise<void> {
  await tx.suggestion.update({
    where: { id },
    data: { closedAt: new Date(), indexId },
    select: { id: true },
  });
}

export interface StoredUse {
  indexId: number;
  queryId: string;
  fallbackId: number | null;
}

/** A partition's use is its parent's. The most time comes first. */
export function readUses(db: Queries, indexIds: number[]): Promise<StoredUse[]> {
  return db.$queryRaw`
    SELECT coalesce(i.parent_id, i.id) AS "indexId", s.query_id::text AS "queryId",
      (SELECT coalesce(parent_id, id) FROM indexes WHERE id = u.fallback_id) AS "fallbackId"
    FROM indexes i JOIN statement_indexes u ON u.index_id = i.id JOIN statements s ON s.id = u.statement_id
    WHERE i.id = ANY (${indexIds}::int[]) OR i.parent_id = ANY (${indexIds}::int[])
    ORDER BY (SELECT sum(total_ms) FROM statement_days WHERE statement_id = s.id) DESC NULLS LAST, s.query_id`;
}
