import type { Queries } from "../../platform/store/store.ts";
import type { CatalogChoice } from "../queries/system-catalogs.ts";

/**
 * A catalog that has been listed stays listed when it shrinks, or it would count as dropped. A shared one belongs
 * to the first of the cluster's databases that has it.
 */
export async function readCatalogChoice(db: Queries, databaseId: number): Promise<CatalogChoice> {
  const [choice] = await db.$queryRaw<[CatalogChoice]>`
    WITH listed AS MATERIALIZED (
      SELECT t.id, t.name, t.database_id FROM tables t JOIN databases d ON d.id = t.database_id
      WHERE t.schema_name = 'pg_catalog' AND t.dropped_at IS NULL AND (d.id = ${databaseId} OR d.is_watched AND d.dropped_at IS NULL)
        AND d.cluster_id = (SELECT cluster_id FROM databases WHERE id = ${databaseId})
    ), own AS (SELECT * FROM listed WHERE database_id = ${databaseId})
    SELECT ARRAY(SELECT name FROM own UNION ALL
        SELECT i.name FROM own JOIN indexes i ON i.table_id = own.id WHERE i.dropped_at IS NULL) AS wanted,
      ARRAY(SELECT DISTINCT name FROM listed
        WHERE database_id < ${databaseId} OR name NOT IN (SELECT name FROM own)) AS "listedElsewhere"`;
  return choice;
}
