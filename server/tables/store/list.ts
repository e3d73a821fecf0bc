import { TOTAL_BLOAT_BYTES, UNPREDICTED } from "../../catalog/store/database-totals.ts";
import { toTableSpace } from "../../catalog/store/table-states.ts";
import { FINDING_STATE } from "../../findings/store/findings.ts";
import type { Page } from "../../platform/model/paging.ts";
import { iso } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { MeasuredTable, TableQuery, TableSort } from "../model.ts";

// Tables as lists show them.

const { sql } = Prisma;

/** Tables as `t`, with their database `d`, its scanned server `v`, and their state `ts`. */
const FROM = sql`FROM tables t JOIN databases d ON d.id = t.database_id
  JOIN servers v ON v.cluster_id = d.cluster_id AND v.is_scanned LEFT JOIN table_states ts ON ts.table_id = t.id`;

/** Of a table `t`, those partitions that hold rows. */
export const PARTITION_IDS = sql`ARRAY(SELECT id FROM tables WHERE parent_id = t.id AND dropped_at IS NULL AND NOT is_partitioned)`;
export const OWN_AND_PARTITION_IDS = sql`CASE WHEN t.is_partitioned THEN t.id || ${PARTITION_IDS} ELSE ARRAY[t.id] END`;

/** Of a table `t`, the indexes `i` that have pages, with their states `s`. */
export const ITS_INDEXES = sql`FROM indexes i LEFT JOIN index_states s ON s.index_id = i.id
  WHERE i.table_id = ANY (${OWN_AND_PARTITION_IDS}) AND i.dropped_at IS NULL AND NOT i.is_partitioned`;

type Row = Omit<MeasuredTable, "latest"> & { space: object | null; measuredAt: string };

/** In the order of the ids. `more` gives further columns, over `t`, `ts` and `d`. */
export async function findTables<More = unknown>(
  db: Queries,
  ids: number[],
  more: Prisma.Sql = Prisma.empty,
): Promise<(MeasuredTable & More)[]> {
  const rows = await db.$queryRaw<Row[]>`
    SELECT t.id, t.schema_name AS schema, t.name, v.id AS "serverId", v.name AS "serverName", d.name AS database, t.is_partitioned AS "isPartitioned",
      (SELECT json_build_object('id', id, 'schema', schema_name, 'name', name) FROM tables WHERE id = t.parent_id) AS parent,
      CASE WHEN t.is_partitioned AND t.parent_id IS NULL THEN cardinality(${PARTITION_IDS}) END AS "partitionCount",
      ts.space, ${iso("ts.measured_at")} AS "measuredAt", ${iso("ts.unchanged_at")} AS "unchangedAt",
      ts.skip_reason AS "skipReason", ts.bloat_bytes::float8 AS "bloatBytes", totals.*,
      (SELECT coalesce(json_agg(worst), '[]') FROM (
        SELECT f.kind, min(f.severity) AS severity FROM findings f
        WHERE f.table_id = ANY (${OWN_AND_PARTITION_IDS}) AND ${FINDING_STATE} = 'open' GROUP BY f.kind ORDER BY 2, 1
      ) AS worst) AS findings ${more}
    ${FROM}, LATERAL (
      SELECT count(*)::int AS "indexCount", sum(s.size_bytes)::float8 AS "indexBytes", ${TOTAL_BLOAT_BYTES}::float8 AS "reclaimableBytes",
        count(*) FILTER (WHERE ${UNPREDICTED})::int AS "unpredictedCount" ${ITS_INDEXES}
    ) AS totals
    WHERE t.id = ANY (${ids}::int[]) ORDER BY array_position(${ids}::int[], t.id)`;
  return rows.map(({ space, measuredAt, ...table }) => ({
    ...table,
    latest: space && { ...toTableSpace(space), measuredAt },
  })) as (MeasuredTable & More)[];
}

const SORT_COLUMNS: Record<TableSort, Prisma.Sql> = {
  name: sql`t.name`,
  size: sql`ts.size_bytes`,
  bloat: sql`ts.bloat_bytes`,
  indexSize: sql`(SELECT sum(s.size_bytes) ${ITS_INDEXES})`,
};

function matching({ serverId, database, search, state }: TableQuery): Prisma.Sql {
  const conditions = [sql`d.is_watched AND t.dropped_at IS NULL`];
  if (serverId !== undefined)
    conditions.push(sql`d.cluster_id = (SELECT cluster_id FROM servers WHERE id = ${serverId})`);
  if (database !== undefined) conditions.push(sql`d.name = ${database}`);
  if (search !== "")
    conditions.push(sql`strpos(lower(t.schema_name || '.' || t.name), lower(${search})) > 0`);
  if (state === "present" && search === "") conditions.push(sql`t.parent_id IS NULL`);
  if (state === "unpredicted")
    conditions.push(
      sql`NOT t.is_partitioned AND ts.bloat_bytes IS NULL AND ts.size_bytes IS DISTINCT FROM 0`,
    );
  if (state === "unindexed")
    conditions.push(
      sql`t.schema_name <> 'pg_catalog' AND NOT EXISTS (
        SELECT FROM indexes WHERE table_id = ANY (${OWN_AND_PARTITION_IDS}) AND dropped_at IS NULL AND schema_name <> 'pg_toast')`,
    );
  return Prisma.join(conditions, " AND ");
}

export async function listMeasuredTables(db: Queries, query: TableQuery): Promise<Page<MeasuredTable>> {
  const { sort, order, limit, offset } = query;
  const where = matching(query);
  const [chosen, [{ total }]] = await Promise.all([
    db.$queryRaw<{ id: number }[]>`SELECT t.id ${FROM} WHERE ${where}
      ORDER BY ${SORT_COLUMNS[sort]} ${order === "asc" ? sql`ASC` : sql`DESC`} NULLS LAST, ts.size_bytes DESC NULLS LAST, t.name, t.id
      LIMIT ${limit} OFFSET ${offset}`,
    db.$queryRaw<[{ total: number }]>`SELECT count(*)::int AS total ${FROM} WHERE ${where}`,
  ]);
  const ids = chosen.map(({ id }) => id);
  return { items: await findTables(db, ids), total, limit, offset };
}
