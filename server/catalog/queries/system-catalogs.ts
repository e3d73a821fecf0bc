import { nullIfRefused, type Session } from "../../platform/connections/session.ts";
import { type Sql, sql } from "../../platform/connections/sql.ts";
import { FIRST_USER_OID } from "../model/structure.ts";

// A database has over 200 system catalogs and indexes on them. Nearly all stay tiny, so only the large ones are listed.

/** A new database has none of these sizes. */
const LISTED_INDEX_BYTES = 1024 * 1024;
const LISTED_TABLE_BYTES = 2 * 1024 * 1024;

/** Both lists hold names without a schema. */
export interface CatalogChoice {
  /** Catalogs and indexes to list whatever their size. */
  wanted: string[];
  /** Catalogs that another database of the cluster lists. A shared one among them is left out here. */
  listedElsewhere: string[];
  /** Every one is wanted. */
  wantsAll?: boolean;
}

export const BY_SIZE_ALONE: CatalogChoice = { wanted: [], listedElsewhere: [] };

/** Of a row of pg_class, which has 0 for the catalogs that are needed to read pg_class itself. It takes no lock. */
export function fileNodeOf(relation: Sql): Sql {
  return sql`CASE WHEN ${relation}.oid < ${FIRST_USER_OID} THEN pg_relation_filenode(${relation}.oid) ELSE ${relation}.relfilenode END`;
}

function chosen({ wanted, listedElsewhere, wantsAll }: CatalogChoice, sizeOf: (relation: Sql) => Sql): Sql {
  const isWanted = (relation: Sql): Sql =>
    wantsAll ? sql`true` : sql`${JSON.stringify(wanted)}::jsonb ? ${relation}.relname::text`;
  // The first list is made whole before any size is asked for, so that no user's relation is ever locked.
  return sql`
    WITH catalog AS MATERIALIZED (
      SELECT oid, relname, relkind, relnamespace, relisshared, relpages, reltoastrelid FROM pg_class WHERE oid < ${FIRST_USER_OID}
    ), own AS MATERIALIZED (
      SELECT * FROM catalog WHERE relkind = 'r' AND relnamespace = 'pg_catalog'::regnamespace
        AND NOT (relisshared AND ${JSON.stringify(listedElsewhere)}::jsonb ? relname::text)
    )
    SELECT t.oid FROM own t LEFT JOIN catalog toast ON toast.oid = t.reltoastrelid
    WHERE ${isWanted(sql`t`)} OR ${sizeOf(sql`t`)} + coalesce(${sizeOf(sql`toast`)}, 0) >= ${LISTED_TABLE_BYTES}
    UNION
    SELECT unnest(ARRAY[t.oid, c.oid]) FROM catalog c JOIN pg_index ON indexrelid = c.oid JOIN own t ON indrelid IN (t.oid, t.reltoastrelid)
    WHERE indexrelid < ${FIRST_USER_OID} AND c.relkind = 'i' AND (${isWanted(sql`c`)} OR ${sizeOf(sql`c`)} >= ${LISTED_INDEX_BYTES})`;
}

/** The OIDs of the catalogs and indexes to list. While a catalog is locked, it goes by the sizes as of the last VACUUM. */
export async function chooseSystemCatalogs(session: Session, choice: CatalogChoice): Promise<number[]> {
  const read = (sizeOf: (relation: Sql) => Sql): Promise<{ oid: number }[]> =>
    session.read(chosen(choice, sizeOf));
  const rows =
    (await read((relation) => sql`pg_relation_size(${relation}.oid)`).catch(nullIfRefused)) ??
    (await read((relation) => sql`${relation}.relpages::int8 * current_setting('block_size')::int`));
  return rows.map(({ oid }) => oid);
}
