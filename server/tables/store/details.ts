import { CLEAR_BLOAT } from "../../catalog/store/database-totals.ts";
import { tableNotFound } from "../../catalog/store/tables.ts";
import { findIndexes } from "../../indexes/store/indexes.ts";
import type { Page, PageQuery } from "../../platform/model/paging.ts";
import { iso } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { columnsOf } from "../columns.ts";
import {
  type CatalogFigures,
  MOST_DROPPED_INDEXES,
  type TableDetails,
  type TableIndex,
  type TablePartition,
} from "../model.ts";
import { findTables, ITS_INDEXES, OWN_AND_PARTITION_IDS, PARTITION_IDS } from "./list.ts";

/** These figures are read along with the indexes' counters. The rows of a TOAST index are chunks. */
function overHeaps(aggregate: string): Prisma.Sql {
  return Prisma.sql`(SELECT ${Prisma.raw(aggregate)} FROM unnest(${OWN_AND_PARTITION_IDS}) AS part LEFT JOIN LATERAL (
      SELECT (u.activity ->> 'heapBytes')::float8 AS bytes,
        CASE WHEN i.schema_name <> 'pg_toast' THEN (u.activity ->> 'catalogRows')::float8 END AS row_count
      FROM indexes i JOIN index_usage u ON u.index_id = i.id WHERE i.table_id = part AND i.dropped_at IS NULL
      ORDER BY i.schema_name = 'pg_toast', u.observed_at DESC LIMIT 1
    ) AS heap ON true)`;
}

const CATALOG_FIGURES = Prisma.sql`, ${overHeaps("sum(bytes)")} AS "heapBytes", ${overHeaps("sum(row_count)")} AS "rowCount"`;

const DETAILS = Prisma.sql`${CATALOG_FIGURES}, ts.unchecked AS "bloatNotChecked", d.is_watched AS "isWatched", d.whole_bytes::float8 AS "databaseBytes",
  ${iso("d.listed_at")} AS "listedAt", ${iso("t.dropped_at")} AS "droppedAt",
  ${overHeaps("count(*) FILTER (WHERE part <> t.id AND bytes IS NULL)::int")} AS "unsizedPartitionCount"`;

async function readIndexes(db: Queries, tableId: number, isDropped: boolean): Promise<TableIndex[]> {
  const stored = await db.index.findMany({
    where: { tableId, droppedAt: isDropped ? { not: null } : null },
    orderBy: [{ droppedAt: "desc" }, { id: "asc" }],
    take: isDropped ? MOST_DROPPED_INDEXES : undefined,
    select: { id: true, structure: true },
  });
  const found = await findIndexes(
    db,
    stored.map(({ id }) => id),
  );
  const byId = new Map(found.map((index) => [index.id, index]));
  return stored.flatMap(({ id, structure }) => {
    const index = byId.get(id);
    return index ? { ...index, columns: columnsOf(index.definition, JSON.parse(structure)) } : [];
  });
}

export async function getTable(db: Queries, tableId: number): Promise<TableDetails> {
  const [[table], indexes, droppedIndexes] = await Promise.all([
    findTables<Omit<TableDetails, "indexes" | "droppedIndexes">>(db, [tableId], DETAILS),
    readIndexes(db, tableId, false),
    readIndexes(db, tableId, true),
  ]);
  if (!table) throw tableNotFound(tableId);
  return { ...table, indexes, droppedIndexes };
}

export async function listPartitions(
  db: Queries,
  tableId: number,
  { limit, offset }: PageQuery,
): Promise<Page<TablePartition>> {
  const [table] = await db.$queryRaw<
    { ids: number[] }[]
  >`SELECT ${PARTITION_IDS} AS ids FROM tables t WHERE id = ${tableId}`;
  if (!table) throw tableNotFound(tableId);
  const chosen = await db.$queryRaw<{ id: number }[]>`
    SELECT t.id FROM tables t LEFT JOIN table_states ts ON ts.table_id = t.id WHERE t.id = ANY (${table.ids}::int[])
    ORDER BY coalesce(ts.bloat_bytes, 0) + (SELECT coalesce(${CLEAR_BLOAT}, 0) ${ITS_INDEXES}) DESC, t.name, t.id
    LIMIT ${limit} OFFSET ${offset}`;
  const ids = chosen.map(({ id }) => id);
  return {
    items: await findTables<CatalogFigures>(db, ids, CATALOG_FIGURES),
    total: table.ids.length,
    limit,
    offset,
  };
}

/** Also the check that the table exists. */
export async function readFirstSeenAt(db: Queries, tableId: number): Promise<string> {
  const table = await db.table.findUnique({ where: { id: tableId }, select: { firstSeenAt: true } });
  if (!table) throw tableNotFound(tableId);
  return table.firstSeenAt.toISOString();
}
