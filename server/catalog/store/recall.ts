import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { accessMethodOf } from "../model/access-methods.ts";
import type { CatalogIndex } from "../model/listing.ts";
import { HISTORY_START } from "./continuity.ts";

/** For a query with an index as `i`: its newest measurement of recall, unless it has been rebuilt since. */
export const CURRENT_RECALL = Prisma.sql`(SELECT recall FROM recall_measurements WHERE index_id = i.id
  AND measured_at > greatest(${HISTORY_START}, (SELECT max(at) FROM index_events WHERE index_id = i.id AND kind = 'rebuilt'))
  ORDER BY measured_at DESC LIMIT 1)`;

/** Keeps the first count of rows that is seen for each file of a trained index: the nearest thing to its build's. */
export async function noteFirstRowCounts(
  tx: Queries,
  listed: CatalogIndex[],
  idsByOid: Map<number, number>,
): Promise<void> {
  const rows = listed
    .filter((index) => accessMethodOf(index).isTrained && index.isValid && !index.isPartitioned)
    .map(({ oid, fileNode, counters }) => ({
      id: idsByOid.get(oid),
      fileNode,
      rows: counters?.activity.indexRows,
    }));
  if (rows.length === 0) return;
  await tx.$executeRaw`UPDATE indexes i SET counted_file_node = "fileNode", first_row_count = given.rows
    FROM json_to_recordset(${JSON.stringify(rows)}::json) AS given (id int, "fileNode" bigint, rows float8)
    WHERE i.id = given.id AND (counted_file_node IS DISTINCT FROM "fileNode" OR first_row_count IS NULL)`;
}
