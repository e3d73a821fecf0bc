import { IS_DENSITY_IMPLIED, LEAF_WEIGHT, TOTAL_BLOAT_BYTES } from "../../catalog/store/database-totals.ts";
import type { Page } from "../../platform/model/paging.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { type IndexQuery, type IndexSort, MOST_INDEXES_PER_TABLE, type WatchedTable } from "../model.ts";
import {
  findIndexes,
  indexesFor,
  LAST_USE,
  matching,
  orderOf,
  SCAN_COUNT,
  WORST_FINDING,
} from "./indexes.ts";

// The index list, grouped by table.

const SORT_COLUMNS: Record<IndexSort, Prisma.Sql> = {
  name: Prisma.sql`"table"`,
  size: Prisma.sql`"sizeBytes"`,
  density: Prisma.sql`"leafDensityPercent"`,
  fragmentation: Prisma.sql`"leafFragmentationPercent"`,
  scanTime: Prisma.sql`"scanMs"`,
  reclaimable: Prisma.sql`"reclaimableBytes"`,
  findings: Prisma.sql`rank`,
  scans: Prisma.sql`"scanCount"`,
  lastUsed: Prisma.sql`rank`,
};

/** For the orders that are no figure of a table. It ranks as its worst or its most recently used index does. */
const RANKS: Partial<Record<IndexSort, Prisma.Sql>> = {
  findings: Prisma.sql`max(${WORST_FINDING})`,
  lastUsed: Prisma.sql`max(${LAST_USE})`,
};

/** A table is known to be a partition by any index of it that has a parent. Its other indexes follow that one. */
const PARTITIONS = Prisma.sql`SELECT DISTINCT ON (c.database_id, c.table_schema, c.table_name)
    c.database_id, c.table_schema, c.table_name, p.table_id AS parent_table_id, p.table_schema AS parent_schema, p.table_name AS parent_name
  FROM indexes c JOIN indexes p ON p.id = c.parent_id WHERE c.dropped_at IS NULL
  ORDER BY c.database_id, c.table_schema, c.table_name, c.id`;

function meanByLeaves(column: Prisma.Sql): Prisma.Sql {
  return Prisma.sql`sum(${column} * ${LEAF_WEIGHT}) / nullif(sum(${LEAF_WEIGHT}) FILTER (WHERE ${column} IS NOT NULL), 0)::float8`;
}

const COLUMNS = Prisma.sql`"serverId", "serverName", database, "tableSchema", "table", "tableId", "isPartitioned",
  "indexCount", "sizeBytes", "reclaimableBytes", "leafDensityPercent", "leafFragmentationPercent", "isDensityImplied",
  "scanMs", "scanCount", "indexIds"`;

type Row = Omit<WatchedTable, "indexes"> & { indexIds: number[] };

export async function listTables(db: Queries, query: IndexQuery): Promise<Page<WatchedTable>> {
  const { limit, offset } = query;
  const order = query.order === "asc" ? Prisma.sql`ASC` : Prisma.sql`DESC`;
  const thenByBloat =
    query.sort === "findings" ? Prisma.sql`"reclaimableBytes" DESC NULLS LAST,` : Prisma.empty;
  const where = matching(query);
  // A search can match a partition along with its parent, whose figures already hold it.
  const tables = Prisma.sql`SELECT v.id AS "serverId", v.name AS "serverName", d.name AS database,
      coalesce(t.parent_schema, i.table_schema) AS "tableSchema", coalesce(t.parent_name, i.table_name) AS "table",
      max(coalesce(t.parent_table_id, i.table_id)) AS "tableId",
      bool_or(i.is_partitioned OR t.parent_name IS NOT NULL) AS "isPartitioned", count(*)::int AS "indexCount",
      sum(s.size_bytes)::float8 AS "sizeBytes", ${TOTAL_BLOAT_BYTES}::float8 AS "reclaimableBytes",
      ${meanByLeaves(Prisma.sql`s.leaf_density_percent`)} AS "leafDensityPercent",
      ${meanByLeaves(Prisma.sql`s.leaf_fragmentation_percent`)} AS "leafFragmentationPercent",
      bool_or(${IS_DENSITY_IMPLIED}) IS TRUE AS "isDensityImplied",
      sum(s.scan_ms) AS "scanMs", ${RANKS[query.sort] ?? Prisma.sql`NULL`} AS rank,
      CASE WHEN count(used.scans) = count(*) THEN sum(used.scans) END::float8 AS "scanCount",
      (array_agg(i.id ORDER BY ${orderOf(query)}))[1:${MOST_INDEXES_PER_TABLE}::int] AS "indexIds"
    ${indexesFor(query)}
    LEFT JOIN LATERAL (SELECT ${SCAN_COUNT} AS scans OFFSET 0) AS used ON true
    LEFT JOIN (${PARTITIONS}) AS t
      ON (t.database_id, t.table_schema, t.table_name) = (i.database_id, i.table_schema, i.table_name)
    WHERE ${where} AND (i.parent_id IS NULL
      OR i.parent_id NOT IN (SELECT i.id ${indexesFor(query)} WHERE i.is_partitioned AND ${where}))
    GROUP BY 1, 2, 3, 4, 5`;
  const [rows, [{ total }]] = await Promise.all([
    db.$queryRaw<Row[]>`SELECT ${COLUMNS} FROM (${tables}) AS tables
      ORDER BY ${SORT_COLUMNS[query.sort]} ${order} NULLS LAST, ${thenByBloat} "sizeBytes" DESC NULLS LAST, "indexIds"
      LIMIT ${limit} OFFSET ${offset}`,
    db.$queryRaw<[{ total: number }]>`SELECT count(*)::int AS total FROM (${tables}) AS tables`,
  ]);
  const indexes = await findIndexes(
    db,
    rows.flatMap(({ indexIds }) => indexIds),
  );
  const byId = new Map(indexes.map((index) => [index.id, index]));
  const items = rows.map(({ indexIds, ...table }) => ({
    ...table,
    indexes: indexIds.flatMap((id) => byId.get(id) ?? []),
  }));
  return { items, total, limit, offset };
}
