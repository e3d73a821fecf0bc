import { TOTAL_BLOAT_BYTES, UNPREDICTED } from "../catalog/store/database-totals.ts";
import { partitionIdsOf } from "../catalog/store/tables.ts";
import { findIndexes } from "../indexes/store/indexes.ts";
import type { Page, PageQuery } from "../platform/model/paging.ts";
import { Problem } from "../platform/model/problem.ts";
import { iso } from "../platform/store/columns.ts";
import * as Prisma from "../platform/store/prisma.ts";
import type { Queries } from "../platform/store/store.ts";
import { columnsOf } from "./columns.ts";
import { MOST_DROPPED_INDEXES, type TableDetails, type TableIndex, type TablePartition } from "./model.ts";

function indexTotals(tableIds: Prisma.Sql): Prisma.Sql {
  return Prisma.sql`SELECT count(*)::int AS "indexCount", sum(s.size_bytes)::float8 AS "indexBytes",
      ${TOTAL_BLOAT_BYTES}::float8 AS "reclaimableBytes", count(*) FILTER (WHERE ${UNPREDICTED})::int AS "unpredictedCount"
    FROM indexes i LEFT JOIN index_states s ON s.index_id = i.id
    WHERE i.table_id = ANY (${tableIds}) AND i.dropped_at IS NULL AND NOT i.is_partitioned`;
}

/** A table's own figures are read along with its indexes' counters. The rows of a TOAST index are chunks. */
function heapsOf(tableIds: Prisma.Sql): Prisma.Sql {
  return Prisma.sql`SELECT t.id, t.schema_name AS schema, t.name, heap.* FROM tables t
    LEFT JOIN LATERAL (
      SELECT (u.activity ->> 'heapBytes')::float8 AS "heapBytes",
        CASE WHEN i.schema_name <> 'pg_toast' THEN (u.activity ->> 'catalogRows')::float8 END AS "rowCount"
      FROM indexes i JOIN index_usage u ON u.index_id = i.id WHERE i.table_id = t.id AND i.dropped_at IS NULL
      ORDER BY i.schema_name = 'pg_toast', u.observed_at DESC LIMIT 1
    ) AS heap ON true
    WHERE t.id = ANY (${tableIds})`;
}

type TableRow = Omit<TableDetails, "indexes" | "droppedIndexes">;

function tableNotFound(tableId: number): Problem {
  return new Problem("not-found", `There is no table ${tableId}.`, {
    fix: "Its server may have been removed.",
  });
}

async function readTable(db: Queries, tableId: number): Promise<TableRow> {
  const withPartitions = Prisma.sql`${tableId}::int || ${partitionIdsOf(tableId)}`;
  const [row] = await db.$queryRaw<TableRow[]>`
    SELECT t.id, t.schema_name AS schema, t.name, v.id AS "serverId", v.name AS "serverName", d.name AS database,
      d.is_watched AS "isWatched", ${iso("d.listed_at")} AS "listedAt", ${iso("t.dropped_at")} AS "droppedAt",
      (SELECT json_build_object('id', p.table_id, 'schema', p.table_schema, 'name', p.table_name)
        FROM indexes c JOIN indexes p ON p.id = c.parent_id
        WHERE c.table_id = t.id AND p.table_id <> t.id AND (c.dropped_at IS NULL OR t.dropped_at IS NOT NULL)
        LIMIT 1) AS parent,
      CASE WHEN EXISTS (SELECT FROM indexes WHERE table_id = t.id AND is_partitioned AND dropped_at IS NULL)
        THEN cardinality(${partitionIdsOf(tableId)}) END AS "partitionCount",
      heaps.*, totals."indexBytes", totals."reclaimableBytes", totals."unpredictedCount"
    FROM tables t JOIN databases d ON d.id = t.database_id JOIN servers v ON v.cluster_id = d.cluster_id AND v.is_scanned, (
      SELECT sum("heapBytes") AS "heapBytes", sum("rowCount") AS "rowCount",
        count(*) FILTER (WHERE id <> ${tableId} AND "heapBytes" IS NULL)::int AS "unsizedPartitionCount"
      FROM (${heapsOf(withPartitions)}) AS each_heap
    ) AS heaps, (${indexTotals(withPartitions)}) AS totals
    WHERE t.id = ${tableId}`;
  if (!row) throw tableNotFound(tableId);
  return row;
}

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
  const [table, indexes, droppedIndexes] = await Promise.all([
    readTable(db, tableId),
    readIndexes(db, tableId, false),
    readIndexes(db, tableId, true),
  ]);
  return { ...table, indexes, droppedIndexes };
}

export async function listPartitions(
  db: Queries,
  tableId: number,
  { limit, offset }: PageQuery,
): Promise<Page<TablePartition>> {
  const [[table], items] = await Promise.all([
    db.$queryRaw<{ total: number }[]>`
      SELECT cardinality(${partitionIdsOf(tableId)}) AS total FROM tables WHERE id = ${tableId}`,
    db.$queryRaw<TablePartition[]>`SELECT * FROM (${heapsOf(partitionIdsOf(tableId))}) AS t,
      LATERAL (${indexTotals(Prisma.sql`ARRAY[t.id]`)}) AS totals
      ORDER BY "reclaimableBytes" DESC NULLS LAST, t.name, t.id LIMIT ${limit} OFFSET ${offset}`,
  ]);
  if (!table) throw tableNotFound(tableId);
  return { items, total: table.total, limit, offset };
}
