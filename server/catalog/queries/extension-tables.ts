import { nullIfRefused, type Session } from "../../platform/connections/session.ts";
import { type Sql, sql } from "../../platform/connections/sql.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { type CatalogIndex, isRebuildLeftover } from "../model/listing.ts";
import { entriesSignature, FIRST_USER_OID, type TableKind } from "../model/structure.ts";

// The tables that extensions own or manage. TimescaleDB's and Citus's catalogs are read without their functions.

export interface ExtensionTable {
  /** A table's, or that of an index that is singled out. */
  oid: number;
  kind: TableKind;
  /** A chunk's hypertable, or a shard's distributed table. */
  parentOid: number | null;
}

export interface ExtensionTables {
  byOid: Map<number, ExtensionTable>;
  /** The indexes that TimescaleDB's reorder policies name. */
  policyIndexOids: Set<number>;
}

/** Members of an extension, tables in its own schema, all their descendants, and their TOAST tables. */
const OWNED = sql`
  WITH RECURSIVE member AS MATERIALIZED (
    SELECT classid, objid FROM pg_depend WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
  ), owned (oid) AS (
    SELECT objid FROM member WHERE classid = 'pg_class'::regclass
    UNION SELECT oid FROM pg_class WHERE relkind IN ('r', 'p', 'm') AND relnamespace IN (
      SELECT objid FROM member WHERE classid = 'pg_namespace'::regclass
      UNION SELECT n.oid FROM pg_extension JOIN pg_namespace n ON (n.oid, nspname) = (extnamespace, extname))
    UNION SELECT inhrelid FROM owned JOIN pg_inherits ON inhparent = owned.oid
  )
  SELECT unnest(ARRAY[c.oid, c.reltoastrelid]) AS oid, NULL AS "parentOid",
    CASE WHEN starts_with(nspname, '_timescaledb_') AND c.oid IN (SELECT objid FROM member)
      THEN 'timescaledb-catalog' ELSE 'extension' END AS kind
  FROM owned JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace`;

/** Chunks inherit from their hypertable in every release, while the catalog of chunks has changed its columns. */
const HYPERTABLES = sql`
  WITH hypertable AS (
    SELECT c.oid FROM _timescaledb_catalog.hypertable h JOIN pg_namespace n ON n.nspname = h.schema_name
    JOIN pg_class c ON (c.relname, c.relnamespace) = (h.table_name, n.oid)
  ), chunk AS (
    SELECT c.oid, inhparent, relname, relnamespace FROM hypertable h
    JOIN pg_inherits ON inhparent = h.oid JOIN pg_class c ON c.oid = inhrelid
  )
  SELECT oid, 'hypertable' AS kind, NULL::oid AS "parentOid" FROM hypertable
  UNION ALL SELECT oid, 'chunk', inhparent FROM chunk
  UNION ALL SELECT c.oid, 'extension', NULL FROM chunk JOIN pg_class c
    ON (c.relname, c.relnamespace) = ((chunk.relname || '_compressed')::name, chunk.relnamespace)`;

const POLICY_INDEXES = sql`
  SELECT c.oid FROM timescaledb_information.jobs j JOIN pg_namespace n ON n.nspname = j.hypertable_schema
  JOIN pg_class c ON (c.relname, c.relnamespace) = ((j.config ->> 'index_name')::name, n.oid)`;

const INHERITING = sql`
  SELECT unnest(ARRAY[inhrelid, inhparent]) AS oid, 'unknown' AS kind, NULL AS "parentOid"
  FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid WHERE NOT c.relispartition`;

/**
 * A shard's name ends in its id. A worker without metadata has only that to go by, and ids start at six digits.
 * Under replication model `s` a shard has one placement, so one that is here is nowhere else.
 */
const DISTRIBUTED = sql`
  WITH shard AS (
    SELECT c.oid, s.logicalrelid::oid AS parent FROM pg_class c
    LEFT JOIN pg_dist_shard s ON s.shardid::text = substring(c.relname FROM '_([0-9]+)$')
    WHERE c.relkind IN ('r', 'p') AND c.oid NOT IN (SELECT logicalrelid::oid FROM pg_dist_partition)
      AND CASE WHEN s.shardid IS NULL THEN c.relname ~ '_[0-9]{6,}$' AND NOT EXISTS (SELECT FROM pg_dist_shard)
        ELSE c.relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = s.logicalrelid) END
  ), here AS (SELECT parent, count(*) FROM shard GROUP BY parent),
  total AS (SELECT logicalrelid::oid AS parent, count(*) FROM pg_dist_shard GROUP BY 1)
  SELECT oid, 'shard' AS kind, parent AS "parentOid" FROM shard
  UNION ALL
  SELECT c.oid, CASE WHEN here.count = total.count AND p.repmodel = 's' AND c.relkind = 'r' AND NOT c.relispartition
    THEN 'distributed-locally' ELSE 'distributed' END, NULL
  FROM pg_dist_partition p JOIN pg_class c ON c.oid = p.logicalrelid
  LEFT JOIN here ON here.parent = c.oid LEFT JOIN total ON total.parent = c.oid`;

const ALL_TABLES = sql`SELECT oid, 'unknown' AS kind, NULL AS "parentOid" FROM pg_class WHERE relkind IN ('r', 'p')`;

const CATALOGS = sql`
  SELECT c.relname AS name, c.relowner AS "ownerOid",
    EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'e')) AS "isMember"
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relname IN ('hypertable', 'jobs', 'pg_dist_partition') AND (n.nspname, c.relname) IN
    (('_timescaledb_catalog', 'hypertable'), ('timescaledb_information', 'jobs'), ('pg_catalog', 'pg_dist_partition'))`;

interface Catalog {
  name: string;
  ownerOid: number;
  /** Of an extension. */
  isMember: boolean;
}

/** Anybody who may create a schema could put a view of their own under such a name, to run code as our role. */
async function isTrusted(session: Session, { isMember, ownerOid }: Catalog): Promise<boolean> {
  return (
    isMember ||
    (await session.read(sql`SELECT FROM pg_roles WHERE oid = ${ownerOid}::oid AND rolsuper`)).length > 0
  );
}

export async function readExtensionTables(session: Session): Promise<ExtensionTables> {
  const catalogs = await session.read<Catalog>(CATALOGS);
  /** Empty if there is no such catalog, and null if it cannot be read. */
  async function readCatalog(name: string, statement: Sql): Promise<ExtensionTable[] | null> {
    const catalog = catalogs.find((one) => one.name === name);
    if (!catalog) return [];
    const mayRead = await isTrusted(session, catalog).catch(nullIfRefused);
    return mayRead ? session.read<ExtensionTable>(statement).catch(nullIfRefused) : null;
  }
  const read = (statement: Sql): Promise<ExtensionTable[]> => session.read(statement);

  const policyIndexes = await readCatalog("jobs", POLICY_INDEXES);
  const hypertables =
    (policyIndexes && (await readCatalog("hypertable", HYPERTABLES))) ?? (await read(INHERITING));
  const distributed = (await readCatalog("pg_dist_partition", DISTRIBUTED)) ?? (await read(ALL_TABLES));
  // Of two rows for one table, the later counts. Chunks are in TimescaleDB's own schema, yet hold the user's data.
  const chunks = hypertables.filter(({ kind }) => kind === "chunk");
  const tables = [...distributed, ...hypertables, ...(await read(OWNED)), ...chunks];
  return {
    byOid: new Map(tables.map((table) => [table.oid, table])),
    policyIndexOids: new Set(policyIndexes?.map(({ oid }) => oid)),
  };
}

// TimescaleDB and Citus copy an index to each chunk or shard, and record no link from the copy to the original.

function signature({ accessMethod, isUnique, structure }: CatalogIndex): string {
  return `${accessMethod} ${isUnique} ${entriesSignature(structure)}`;
}

function isNamedAfter({ name, table }: CatalogIndex, original: CatalogIndex): boolean {
  return name === `${table}_${original.name}` || name.replace(/_\d+$/, "") === original.name;
}

/** `indexes` are one chunk's or shard's. Among equal ones the name decides, and then the order of creation. */
function linkCopies(indexes: CatalogIndex[], originals: CatalogIndex[]): void {
  const unmatched = new Map(originals.map((original) => [original, signature(original)]));
  const copies = indexes.filter(
    ({ isValid, isPartitioned, name }) => !isPartitioned && (isValid || !isRebuildLeftover(name)),
  );
  for (const isLikely of [isNamedAfter, () => true]) {
    for (const copy of copies.filter(({ parentOid }) => parentOid === null)) {
      const wanted = signature(copy);
      const original = originals.find((one) => unmatched.get(one) === wanted && isLikely(copy, one));
      if (!original) continue;
      unmatched.delete(original);
      copy.parentOid = original.oid;
      original.isPartitioned = true;
    }
  }
}

export function kindOfTable(oid: number, managed: ExtensionTable | undefined): TableKind {
  return oid < FIRST_USER_OID ? "catalog" : (managed?.kind ?? "ordinary");
}

/** Notes each index's kind of table. An index with copies becomes a partitioned one, so that they add up. */
export function applyExtensionTables(
  indexes: CatalogIndex[],
  { byOid, policyIndexOids }: ExtensionTables,
): void {
  for (const { oid, structure } of indexes) {
    structure.tableKind = kindOfTable(structure.tableOid, byOid.get(structure.tableOid) ?? byOid.get(oid));
    structure.hasDependents ||= policyIndexOids.has(oid);
  }
  const unattached = indexes.filter(({ parentOid, isPartitioned }) => parentOid === null && !isPartitioned);
  const byTable = groupBy(unattached, ({ structure }) => structure.tableOid);
  for (const [tableOid, own] of byTable) {
    const table = byOid.get(tableOid);
    if (table?.parentOid) linkCopies(own, byTable.get(table.parentOid) ?? []);
    // Also while it has no chunks, since the use of those that were dropped still counts.
    if (table?.kind === "hypertable") for (const index of own) index.isPartitioned = true;
  }
}
