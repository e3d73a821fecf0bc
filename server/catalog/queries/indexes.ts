import type { NameReader } from "../../platform/connections/names.ts";
import type { Session } from "../../platform/connections/session.ts";
import { numbers, type Sql, sql } from "../../platform/connections/sql.ts";
import { ACCESS_METHODS } from "../model/access-methods.ts";
import type { CatalogIndex } from "../model/listing.ts";
import { FIRST_USER_OID, type IndexKey, type UnindexedPartition } from "../model/structure.ts";
import { COUNTERS } from "./counters.ts";
import { applyExtensionTables, type ExtensionTables, readExtensionTables } from "./extension-tables.ts";
import { type ForeignKey, readForeignKeys } from "./foreign-keys.ts";
import {
  hasForeignPartition,
  OWNING_CONSTRAINT,
  type StructureRow,
  structureColumns,
  toStructure,
} from "./structure.ts";
import { fileNodeOf } from "./system-catalogs.ts";

const PAGE_ROWS = 5000;
const SHAPE = sql`concat_ws('/', am.amname, i.indisunique, i.indkey, i.indoption)`;

const DEFAULT_FILL_FACTORS = Object.fromEntries(
  Object.entries(ACCESS_METHODS).map(([name, { fillFactorPercent }]) => [name, fillFactorPercent]),
);

/** The option is kept as typed, and the server takes more spellings than a cast does. */
const FILL_FACTOR = sql`coalesce(
  CASE WHEN c.reloptions IS NOT NULL THEN (SELECT round(option_value::numeric)::int FROM pg_options_to_table(c.reloptions)
    WHERE option_name = 'fillfactor' AND option_value ~ '^[1-9][0-9]*([.][0-9]*)?$') END,
  (${JSON.stringify(DEFAULT_FILL_FACTORS)}::jsonb ->> am.amname::text)::int)`;

/** pg_depend has an index for this, where pg_class.reltoastrelid has none. The catalogs' TOAST tables are not in it. */
const TOAST_OWNER = sql`CASE WHEN h.relkind <> 't' THEN NULL
  WHEN h.oid < ${FIRST_USER_OID} THEN (SELECT oid FROM pg_class WHERE oid < ${FIRST_USER_OID} AND reltoastrelid = h.oid)
  ELSE (SELECT refobjid FROM pg_depend
  WHERE (classid, objid, deptype) = ('pg_class'::regclass, h.oid, 'i')) END`;

/**
 * Left to itself, the planner joins and sorts the whole catalog for every page, and scans the small catalogs once
 * for every index. Stepping through their indexes costs half as much, and a third in planning.
 */
const BY_INDEX_SCANS = sql`SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_hashjoin = off;
  SET LOCAL enable_mergejoin = off; SET LOCAL join_collapse_limit = 1;`;

function pageAfter(oid: number, names: NameReader, counters: Sql, catalogOids: number[]): Sql {
  const { select } = names;
  return sql`${BY_INDEX_SCANS}
    SELECT c.oid, ${fileNodeOf(sql`c`)} AS "fileNode", ${select(sql`n.nspname`)} AS schema, ${select(sql`c.relname`)} AS name,
      t.oid AS "owningTableOid", ${select(sql`tn.nspname`)} AS "tableSchema", ${select(sql`t.relname`)} AS table,
      ${select(sql`quote_ident(n.nspname) || '.' || quote_ident(c.relname)`)} AS "quotedName",
      am.amname AS "accessMethod", ${SHAPE} AS shape,
      i.indisunique AS "isUnique", i.indisprimary AS "isPrimary", i.indisvalid AS "isValid",
      c.relpersistence = 'u' AS "isUnlogged", c.relkind = 'I' AS "isPartitioned",
      CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::oid END AS "parentOid",
      ${FILL_FACTOR} AS "fillFactorPercent", c.relpages::oid AS "catalogPages",
      nullif(h.reltuples, -1)::float8 AS "tableRows", ${counters} AS counters, ${structureColumns(names)}
    FROM pg_index i
    JOIN pg_class c ON c.oid = i.indexrelid
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_am am ON am.oid = c.relam
    JOIN pg_class h ON h.oid = i.indrelid
    JOIN pg_class t ON t.oid = coalesce(${TOAST_OWNER}, h.oid)
    JOIN pg_namespace tn ON tn.oid = t.relnamespace
    ${OWNING_CONSTRAINT}
    WHERE i.indexrelid > ${oid}::oid AND c.relpersistence <> 't'
      AND (i.indexrelid >= ${FIRST_USER_OID} OR i.indexrelid = ANY (${numbers(catalogOids)}::oid[]))
      AND t.relkind <> 't' AND (t.oid < ${FIRST_USER_OID} OR tn.nspname NOT IN ('pg_catalog', 'information_schema'))
    ORDER BY i.indexrelid LIMIT ${PAGE_ROWS}`;
}

type Row = Omit<CatalogIndex, "structure"> & StructureRow;

const NAME_FIELDS: (keyof Row)[] = [
  ...(["schema", "name", "tableSchema", "table"] as const),
  ...(["quotedName", "quotedTable", "quotedTablespace", "quotedConstraint"] as const),
  ...(["comment", "constraintComment", "quotedExtensions"] as const),
];

/** In place, since they are nested. */
async function translateColumns(names: NameReader, rows: Row[]): Promise<void> {
  const columns = rows.flatMap(({ tableColumns }) => tableColumns ?? []);
  const translated = await names.translate(columns, ["name"]);
  for (const [at, column] of columns.entries()) Object.assign(column, translated[at]);
}

function toIndex(row: Row, foreignKeys: ForeignKey[]): CatalogIndex {
  return {
    oid: row.oid,
    fileNode: row.fileNode,
    schema: row.schema,
    name: row.name,
    owningTableOid: row.owningTableOid,
    tableSchema: row.tableSchema,
    table: row.table,
    quotedName: row.quotedName,
    accessMethod: row.accessMethod,
    shape: row.shape,
    isUnique: row.isUnique,
    isPrimary: row.isPrimary,
    isValid: row.isValid,
    isUnlogged: row.isUnlogged,
    isPartitioned: row.isPartitioned,
    parentOid: row.parentOid,
    fillFactorPercent: row.fillFactorPercent,
    catalogPages: row.catalogPages,
    tableRows: row.tableRows,
    counters: row.counters,
    structure: toStructure(row, foreignKeys),
  };
}

/** Gives the indexes of one listing a single copy of what most have in common. */
function sharingRepeats(): (index: CatalogIndex) => CatalogIndex {
  const texts = new Map<string, string>();
  const keyLists = new Map<string, IndexKey[]>();
  function shared<Value>(known: Map<string, Value>, key: string, value: Value): Value {
    if (!known.has(key)) known.set(key, value);
    return known.get(key) as Value;
  }
  return (index) => {
    for (const field of ["schema", "tableSchema", "accessMethod", "shape"] as const)
      index[field] = shared(texts, index[field], index[field]);
    const { structure } = index;
    structure.keys = shared(keyLists, JSON.stringify(structure.keys), structure.keys);
    return index;
  };
}

/**
 * Every index, apart from temporary ones, the inner levels of a partition tree, and the system's own that are not
 * in `catalogOids`. It calls no function that locks a relation, so one locked table cannot hold up the list.
 */
export async function readIndexes(
  session: Session,
  names: NameReader,
  counters: Sql = COUNTERS,
  extensionTables?: ExtensionTables,
  catalogOids: number[] = [],
): Promise<CatalogIndex[]> {
  const foreignKeys = await readForeignKeys(session, names);
  const share = sharingRepeats();
  // A concurrent rebuild between two pages shows a name twice. The later one has it now.
  const byName = new Map<string, CatalogIndex>();
  for (let lastOid = 0, isFull = true; isFull; ) {
    const page = await session.read<Row>(pageAfter(lastOid, names, counters, catalogOids));
    await translateColumns(names, page);
    for (const row of await names.translate(page, NAME_FIELDS)) {
      byName.set(row.quotedName, share(toIndex(row, foreignKeys.get(row.tableOid) ?? [])));
      lastOid = row.oid;
    }
    isFull = page.length === PAGE_ROWS;
  }
  const indexes = [...byName.values()];
  applyExtensionTables(indexes, extensionTables ?? (await readExtensionTables(session)));
  return foldPartitionTrees(session, names, indexes);
}

/** The OID of another valid index of the same shape that now has this one's name. */
export async function findSuccessor(session: Session, index: CatalogIndex): Promise<number | null> {
  const [successor] = await session.read<{ oid: number }>(sql`
    SELECT c.oid FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_am am ON am.oid = c.relam JOIN pg_index i ON i.indexrelid = c.oid
    WHERE (n.nspname, c.relname, ${SHAPE}) = (${index.schema}, ${index.name}, ${index.shape})
      AND c.oid <> ${index.oid}::oid AND i.indisvalid`);
  return successor?.oid ?? null;
}

export async function indexExists(session: Session, oid: number): Promise<boolean> {
  const rows = await session.read(sql`SELECT FROM pg_index WHERE indexrelid = ${oid}::oid`);
  return rows.length > 0;
}

/** The partition's name and the index's. OIDs stand in if that is too long or is taken. */
const FREE_NAME = sql`CASE WHEN octet_length(wish) <= 63
    AND NOT EXISTS (SELECT FROM pg_class WHERE (relname, relnamespace) = (wish::name, t.relnamespace))
  THEN wish ELSE concat_ws('_', left(t.relname, 9), t.oid, root.oid, 'idx') END`;

/** It walks pg_inherits, since pg_partition_tree would lock every partition. */
async function readPartitions(
  session: Session,
  names: NameReader,
  indexOids: number[],
): Promise<(UnindexedPartition & { rootOid: number })[]> {
  const rows = await session.read<UnindexedPartition & { rootOid: number }>(sql`
    WITH RECURSIVE tree (root, parent, member) AS (
      SELECT indexrelid, NULL::oid, indrelid FROM pg_index WHERE indexrelid = ANY (${numbers(indexOids)}::oid[])
      UNION ALL SELECT root, inhparent, inhrelid FROM tree JOIN pg_inherits ON inhparent = member
    )
    SELECT root.oid AS "rootOid", t.oid AS "tableOid", parent AS "parentTableOid", t.relkind = 'p' AS "isPartitioned",
      ${names.select(sql`quote_ident(nspname) || '.' || quote_ident(t.relname)`)} AS "quotedTable",
      ${names.select(sql`quote_ident(nspname) || '.' || quote_ident(${FREE_NAME})`)} AS "quotedName",
      t.relkind = 'p' AND ${hasForeignPartition(sql`t.oid`)} AS "hasForeignPartition"
    FROM tree JOIN pg_class root ON root.oid = tree.root JOIN pg_class t ON t.oid = member
    JOIN pg_namespace n ON n.oid = t.relnamespace, concat(t.relname, '_', root.relname) AS wish
    WHERE parent IS NOT NULL AND t.relkind <> 'f' ORDER BY t.oid`);
  return names.translate(rows, ["quotedTable", "quotedName"]);
}

/** Moves each tree's inner levels into its top index, and notes the partitions that an invalid one lacks. */
async function foldPartitionTrees(
  session: Session,
  names: NameReader,
  indexes: CatalogIndex[],
): Promise<CatalogIndex[]> {
  const isInner = ({ isPartitioned, parentOid }: CatalogIndex): boolean =>
    isPartitioned && parentOid !== null;
  const roots = new Map<number | null, CatalogIndex>(
    indexes.filter((index) => index.isPartitioned && !isInner(index)).map((root) => [root.oid, root]),
  );
  for (const { structure } of roots.values())
    Object.assign(structure, { innerIndexes: [], unindexedPartitions: [] });
  for (const { oid, isValid, structure, parentOid } of indexes.filter(isInner))
    roots.get(parentOid)?.structure.innerIndexes.push({ oid, isValid, structure });

  const invalidOids = [...roots.values()].flatMap(({ oid, isValid }) => (isValid ? [] : oid));
  if (invalidOids.length > 0) {
    const indexed = new Set(indexes.map(({ parentOid, structure }) => `${parentOid} ${structure.tableOid}`));
    for (const { rootOid, ...partition } of await readPartitions(session, names, invalidOids))
      if (!indexed.has(`${rootOid} ${partition.tableOid}`))
        roots.get(rootOid)?.structure.unindexedPartitions.push(partition);
  }
  return indexes.filter((index) => !isInner(index));
}
