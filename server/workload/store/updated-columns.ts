import type { UpdatedColumns } from "../../catalog/model/hot-updates.ts";
import type { Queries } from "../../platform/store/store.ts";

/** The rest wait for the next reading. */
const MOST_PARSED = 2000;

/** Statements of the server's cluster that may update a table, and have not been looked at. */
export function readUnparsedUpdates(tx: Queries, serverId: number): Promise<{ id: number; text: string }[]> {
  return tx.$queryRaw`
    SELECT s.id::float8, s.text FROM statements s JOIN databases d ON d.id = s.database_id JOIN servers v USING (cluster_id)
    WHERE v.id = ${serverId} AND s.updates IS NULL AND s.text ILIKE '%update%' LIMIT ${MOST_PARSED}`;
}

export async function saveUpdatedColumns(
  tx: Queries,
  rows: { id: number; updates: UpdatedColumns[] }[],
): Promise<void> {
  await tx.$executeRaw`UPDATE statements s SET updates = given.updates
    FROM json_to_recordset(${JSON.stringify(rows)}::json) AS given (id bigint, updates json) WHERE s.id = given.id`;
}
