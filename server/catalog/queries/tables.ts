import type { NameReader } from "../../platform/connections/names.ts";
import { readOne, type Session } from "../../platform/connections/session.ts";
import { numbers, type Sql, sql } from "../../platform/connections/sql.ts";
import type { CatalogIndex, CatalogTable, RewriteExtension } from "../model/listing.ts";
import { newPageUpdates } from "./counters.ts";
import { type ExtensionTables, kindOfTable } from "./extension-tables.ts";
import { readTableForeignKeys } from "./foreign-keys.ts";
import { fileNodeOf } from "./system-catalogs.ts";

const PAGE_ROWS = 5000;
const SYSTEM_SCHEMAS = ["pg_catalog", "information_schema"];

/** The value of one of the table's storage options, as typed. */
function option(name: string, pattern = ""): Sql {
  return sql`CASE WHEN t.reloptions IS NOT NULL THEN (SELECT option_value FROM pg_options_to_table(t.reloptions)
    WHERE option_name = ${name} AND option_value ~ ${pattern}) END`;
}

/** `counted` is given the OID of the table, and then that of its TOAST table. */
function withToast(counted: (oid: Sql) => Sql): Sql {
  return sql`${counted(sql`t.oid`)} + CASE WHEN t.reltoastrelid <> 0 THEN ${counted(sql`t.reltoastrelid`)} ELSE 0 END`;
}

/** The trial of the indexes' counters calls each of these functions too. */
export const tableCounters = (
  versionNumber: number,
): Sql => sql`CASE WHEN current_setting('track_counts')::bool AND t.relkind <> 'p' THEN json_build_object(
  'rowsInserted', pg_stat_get_tuples_inserted(t.oid), 'rowsUpdated', pg_stat_get_tuples_updated(t.oid),
  'rowsDeleted', pg_stat_get_tuples_deleted(t.oid), 'hotUpdateCount', pg_stat_get_tuples_hot_updated(t.oid),
  'newPageUpdateCount', ${newPageUpdates(sql`t.oid`, versionNumber)},
  'sequentialScanCount', pg_stat_get_numscans(t.oid), 'sequentialRowsRead', pg_stat_get_tuples_returned(t.oid),
  'liveRows', pg_stat_get_live_tuples(t.oid), 'deadRows', pg_stat_get_dead_tuples(t.oid),
  'vacuumedAt', greatest(pg_stat_get_last_vacuum_time(t.oid), pg_stat_get_last_autovacuum_time(t.oid)),
  'tableWrites', pg_stat_get_tuples_inserted(t.oid) + pg_stat_get_tuples_updated(t.oid) + pg_stat_get_tuples_deleted(t.oid),
  'tableMaintenance', ${withToast((oid) => sql`pg_stat_get_vacuum_count(${oid}) + pg_stat_get_autovacuum_count(${oid})`)}) END`;

/** pg_repack 1.4 wants NOT NULL on the INCLUDE columns too. */
const REPACK_KEY = sql`(SELECT count(*) > 0 FROM pg_index i WHERE indrelid = t.oid AND indisunique AND indisvalid AND indpred IS NULL
  AND (indisprimary OR indnatts = (SELECT count(*) FROM pg_attribute
    WHERE attrelid = t.oid AND attnum = ANY (indkey) AND attnotnull)))`;

const IDENTITY_INDEX = sql`(SELECT count(*) > 0 FROM pg_index WHERE indrelid = t.oid AND indisvalid AND indimmediate
  AND CASE t.relreplident WHEN 'i' THEN indisreplident WHEN 'n' THEN false ELSE indisprimary END)`;

function pageAfter(oid: number, { select }: NameReader, counters: Sql, catalogOids: number[]): Sql {
  return sql`
    SELECT t.oid, ${select(sql`n.nspname`)} AS schema, ${select(sql`t.relname`)} AS name,
      ${select(sql`quote_ident(n.nspname) || '.' || quote_ident(t.relname)`)} AS "quotedName",
      t.relkind = 'p' AS "isPartitioned", t.relkind = 'm' AS "isMaterializedView", t.relpersistence = 'u' AS "isUnlogged",
      t.relhassubclass AND t.relkind = 'r' AS "hasChildren",
      CASE WHEN t.relispartition THEN pg_partition_root(t.oid)::oid END AS "parentOid",
      (SELECT amname FROM pg_am WHERE oid = t.relam AND t.relkind <> 'p') AS "accessMethod",
      ${fileNodeOf(sql`t`)} AS "fileNode", nullif(t.reltoastrelid, 0) AS "toastOid",
      coalesce(round(${option("fillfactor", "^[1-9][0-9]*([.][0-9]*)?$")}::numeric)::int, 100) AS "fillFactorPercent",
      coalesce(${option("autovacuum_enabled")}::bool, true) AS "hasAutovacuum",
      coalesce(${option("vacuum_truncate")}, current_setting('vacuum_truncate', true), 'on')::bool AS "vacuumTruncates",
      (SELECT count(*) FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND attisdropped) AS "droppedColumnCount",
      ${REPACK_KEY} AS "hasRepackKey", ${IDENTITY_INDEX} AS "hasIdentityIndex",
      t.relpages::oid::int8 + coalesce((SELECT relpages::oid::int8 FROM pg_class WHERE oid = t.reltoastrelid), 0) AS "catalogPages",
      nullif(t.reltuples, -1)::float8 AS "catalogRows", ${counters} AS counters,
      coalesce(has_table_privilege(t.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE'), false) AS "mayRead"
    FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
    WHERE t.oid > ${oid}::oid AND t.relkind IN ('r', 'p', 'm') AND t.relpersistence <> 't'
      AND (n.nspname <> ALL (${`{${SYSTEM_SCHEMAS}}`}::name[]) OR t.oid = ANY (${numbers(catalogOids)}::oid[]))
    ORDER BY t.oid LIMIT ${PAGE_ROWS}`;
}

type Row = Omit<CatalogTable, "isCatalog" | "kind">;

/** The indexes are read first, so one of their tables may have been dropped since. */
function droppedTableOf({ owningTableOid, tableSchema, table, structure, isUnlogged }: CatalogIndex): Row {
  return {
    ...{ oid: owningTableOid, schema: tableSchema, name: table, quotedName: structure.quotedTable },
    ...{ isPartitioned: false, isMaterializedView: false, isUnlogged, parentOid: null, accessMethod: null },
    ...{ fileNode: 0, toastOid: null, fillFactorPercent: 100, hasAutovacuum: true, vacuumTruncates: true },
    ...{ hasRepackKey: false, hasIdentityIndex: false, catalogPages: 0, catalogRows: null },
    ...{
      hasChildren: false,
      droppedColumnCount: 0,
      counters: null,
      mayRead: false,
    },
  };
}

/** Every table, apart from temporary ones and those of the system's own that are not in `catalogOids`. It locks none. */
export async function readTables(
  session: Session,
  names: NameReader,
  indexes: CatalogIndex[],
  extensionTables: ExtensionTables,
  counters: Sql,
  catalogOids: number[] = [],
): Promise<CatalogTable[]> {
  const byOid = new Map<number, Row>();
  for (let lastOid = 0, isFull = true; isFull; ) {
    const page = await session.read<Row>(pageAfter(lastOid, names, counters, catalogOids));
    for (const row of await names.translate(page, ["schema", "name", "quotedName"])) {
      byOid.set(row.oid, row);
      lastOid = row.oid;
    }
    isFull = page.length === PAGE_ROWS;
  }
  for (const index of indexes)
    if (!byOid.has(index.owningTableOid)) byOid.set(index.owningTableOid, droppedTableOf(index));
  const keys = await readTableForeignKeys(session, names);
  return [...byOid.values()].map((row) => ({
    isCatalog: SYSTEM_SCHEMAS.includes(row.schema),
    kind: kindOfTable(row.oid, extensionTables.byOid.get(row.oid)),
    ...row,
    ...(keys.has(row.oid) && { foreignKeys: keys.get(row.oid) }),
  }));
}

export async function tableExists(session: Session, oid: number): Promise<boolean> {
  return (await session.read(sql`SELECT FROM pg_class WHERE oid = ${oid}::oid`)).length > 0;
}

/** pg_squeeze follows a table's changes by logical decoding, and cannot run without it. */
export async function readRewriteExtensions(session: Session): Promise<RewriteExtension[]> {
  const rows = await session.read<{ name: RewriteExtension }>(sql`
    SELECT extname AS name FROM pg_extension
    WHERE extname = 'pg_repack' OR extname = 'pg_squeeze' AND current_setting('wal_level') = 'logical' ORDER BY 1`);
  return rows.map(({ name }) => name);
}

/** It adds up the files in the database's folders, and takes no lock. */
export async function readDatabaseBytes(session: Session): Promise<number | null> {
  const statement = sql`SELECT pg_database_size(current_database()) AS bytes`;
  return (await readOne<{ bytes: number | null }>(session, statement)).bytes;
}
