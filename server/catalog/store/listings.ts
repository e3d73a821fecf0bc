import { Problem } from "../../platform/model/problem.ts";
import { inPages, PAGE_IDS, readPages } from "../../platform/store/bulk.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { CatalogIndex, IndexEvent } from "../model/listing.ts";
import type { IndexStructure } from "../model/structure.ts";

// Keeps the stored indexes in step with a watched database's catalog.

const STRUCTURES_PER_PAGE = 200;

const TRAITS = [
  ...(["oid", "fileNode", "schema", "name", "tableSchema", "table", "accessMethod", "shape"] as const),
  ...(["isUnique", "isPrimary", "isValid", "isPartitioned", "parentOid", "fillFactorPercent"] as const),
];

export type StoredTraits = Pick<CatalogIndex, (typeof TRAITS)[number]> & {
  structure: string;
  tableId: number;
};

export interface KnownIndex extends Omit<StoredTraits, "structure"> {
  id: number;
  structure: IndexStructure;
  isDropped: boolean;
}

/** `tableIds` is by OID. */
export function storedTraits(index: CatalogIndex, tableIds: Map<number, number>): StoredTraits {
  const { owningTableOid, quotedName, isUnlogged, catalogPages, tableRows, counters, structure, ...traits } =
    index;
  return Object.assign(traits, {
    structure: JSON.stringify(structure),
    tableId: tableIds.get(owningTableOid) ?? 0,
  });
}

/** It leaves out the structure. */
export function hasSameTraits(
  known: KnownIndex,
  listed: CatalogIndex,
  tableIds: Map<number, number>,
): boolean {
  return (
    known.tableId === tableIds.get(listed.owningTableOid) &&
    TRAITS.every((name) => known[name] === listed[name])
  );
}

/** Dropped ones come first, oldest first. One whose structure is as listed under its OID has that very object. */
export async function knownIndexes(
  tx: Queries,
  databaseId: number,
  listed: CatalogIndex[],
): Promise<KnownIndex[]> {
  type Row = KnownIndex & { droppedAtSeconds: number | null };
  const structures = new Map(listed.map(({ oid, structure }) => [oid, structure]));
  const pages = readPages<Omit<Row, "structure"> & StoredTraits>(
    tx,
    Prisma.sql`indexes WHERE database_id = ${databaseId}`,
    Prisma.sql`
      SELECT id, table_id AS "tableId", oid, file_node AS "fileNode", schema_name AS schema, name, table_schema AS "tableSchema",
        table_name AS table, access_method AS "accessMethod", shape, is_unique AS "isUnique", is_primary AS "isPrimary",
        is_valid AS "isValid", is_partitioned AS "isPartitioned", parent_oid AS "parentOid",
        fill_factor_percent AS "fillFactorPercent", structure, dropped_at IS NOT NULL AS "isDropped",
        date_part('epoch', dropped_at) AS "droppedAtSeconds"
      FROM indexes WHERE id = ANY (${PAGE_IDS})`,
  );
  const known: Row[] = [];
  for await (const page of pages)
    for (const row of page) {
      const same = structures.get(row.oid);
      const structure: IndexStructure =
        row.structure === JSON.stringify(same) ? same : JSON.parse(row.structure);
      known.push(Object.assign(row, { structure }));
    }
  return known.sort(
    (a, b) => (a.droppedAtSeconds ?? Number.MAX_VALUE) - (b.droppedAtSeconds ?? Number.MAX_VALUE),
  );
}

/** Gives the new ids by OID. */
export async function insertIndexes(
  tx: Queries,
  databaseId: number,
  indexes: CatalogIndex[],
  tableIds: Map<number, number>,
  at: Date,
): Promise<Map<number, number>> {
  const ids = new Map<number, number>();
  for (const page of inPages(indexes, STRUCTURES_PER_PAGE)) {
    const rows = page.map((index) => storedTraits(index, tableIds));
    const [{ json }] = await tx.$queryRaw<[{ json: string }]>`
      WITH inserted AS (
        INSERT INTO indexes (database_id, first_seen_at, oid, file_node, schema_name, name, table_schema, table_name,
          access_method, shape, is_unique, is_primary, is_valid, is_partitioned, parent_oid, fill_factor_percent, structure, table_id)
        SELECT ${databaseId}, ${at}, given.* FROM json_to_recordset(${JSON.stringify(rows)}::json) AS given (
          oid bigint, "fileNode" bigint, schema text, name text, "tableSchema" text, "table" text, "accessMethod" text, shape text,
          "isUnique" boolean, "isPrimary" boolean, "isValid" boolean, "isPartitioned" boolean, "parentOid" bigint, "fillFactorPercent" int,
          structure text, "tableId" int)
        RETURNING oid, id
      )
      SELECT json_agg(ARRAY[oid, id])::text AS json FROM inserted`;
    for (const [oid, id] of JSON.parse(json)) ids.set(oid, id);
  }
  return ids;
}

export async function updateIndex(
  tx: Queries,
  indexId: number,
  traits: StoredTraits,
  events: Omit<IndexEvent, "at">[],
  at: Date,
): Promise<void> {
  await tx.index.updateMany({ where: { id: indexId }, data: { ...traits, droppedAt: null } });
  await tx.indexEvent.createMany({ data: events.map((event) => ({ ...event, indexId, at })) });
}

/** For indexes that the server never had since a break in history. Nobody dropped them. */
export async function markAbsent(tx: Queries, indexIds: number[], at: Date): Promise<void> {
  await tx.$executeRaw`UPDATE indexes SET dropped_at = ${at} WHERE id = ANY (${indexIds}::int[])`;
}

export async function markDropped(tx: Queries, indexIds: number[], at: Date): Promise<void> {
  await tx.$executeRaw`
    WITH dropped AS (UPDATE indexes SET dropped_at = ${at} WHERE id = ANY (${indexIds}::int[]) RETURNING id)
    INSERT INTO index_events (index_id, at, kind) SELECT id, ${at}, 'dropped' FROM dropped`;
}

/** Each pair is an index's id and its parent's, or null once it is detached. */
export async function setParents(tx: Queries, pairs: { id: number; parent: number | null }[]): Promise<void> {
  await tx.$executeRaw`UPDATE indexes i SET parent_id = given.parent
    FROM json_to_recordset(${JSON.stringify(pairs)}::json) AS given (id int, parent int)
    WHERE i.id = given.id AND i.parent_id IS DISTINCT FROM given.parent`;
}

export interface StructureChange {
  id: number;
  structure: string;
  /** Its stored definition no longer creates it. */
  isRedefined: boolean;
}

/** In bulk, since an upgrade of Leafwatch changes every structure. A redefined index is measured again. */
export async function saveStructures(tx: Queries, changes: StructureChange[]): Promise<void> {
  for (const page of inPages(changes, STRUCTURES_PER_PAGE))
    await tx.$executeRaw`
    WITH saved AS (
      UPDATE indexes i SET structure = given.structure, definition = CASE WHEN NOT "isRedefined" THEN i.definition END
      FROM json_to_recordset(${JSON.stringify(page)}::json) AS given (id int, structure text, "isRedefined" boolean)
      WHERE i.id = given.id RETURNING i.id, "isRedefined"
    )
    UPDATE index_states SET change_mark = NULL WHERE index_id IN (SELECT id FROM saved WHERE "isRedefined")`;
}

export function indexNotFound(indexId: number): Problem {
  return new Problem("not-found", `There is no index ${indexId}.`, {
    fix: "Its server may have been removed.",
  });
}

export interface IndexLocation {
  /** The node of its cluster that is scanned. */
  serverId: number;
  schema: string;
  name: string;
  firstSeenAt: Date;
  unchangedAt: Date | null;
}

/** Also the check that the index exists. */
export async function locateIndex(db: Queries, indexId: number): Promise<IndexLocation> {
  const [row] = await db.$queryRaw<IndexLocation[]>`
    SELECT v.id AS "serverId", i.schema_name AS schema, i.name, i.first_seen_at AS "firstSeenAt",
      (SELECT unchanged_at FROM index_states WHERE index_id = i.id) AS "unchangedAt"
    FROM indexes i JOIN databases d ON d.id = i.database_id JOIN servers v ON v.cluster_id = d.cluster_id AND v.is_scanned
    WHERE i.id = ${indexId}`;
  if (!row) throw indexNotFound(indexId);
  return row;
}
