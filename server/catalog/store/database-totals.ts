import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries, Store } from "../../platform/store/store.ts";
import { accessMethodsSql } from "../model/access-methods.ts";

// Sums over indexes and tables. They are stored for each database, and worked out afresh for one that has changed since.

export const UNPREDICTED = Prisma.sql`i.access_method IN ${Prisma.raw(accessMethodsSql("isPredicted"))}
  AND i.is_valid AND s.reclaimable_bytes IS NULL`;

export const CLEAR_BLOAT = Prisma.sql`sum(CASE WHEN s.reclaimable_bytes <= (s.figures ->> 'rebuilt_margin_bytes')::float8
  THEN 0 ELSE s.reclaimable_bytes END)`;

/** A gain inside its margin counts as none. A total of nothing is unknown while some index's gain is. */
function totalBloat(clearBloat: Prisma.Sql, isUnpredicted: Prisma.Sql): Prisma.Sql {
  return Prisma.sql`CASE WHEN ${clearBloat} > 0 OR NOT bool_or(${isUnpredicted}) THEN ${clearBloat} END`;
}

/** Over indexes `i` with their states `s`. */
export const TOTAL_BLOAT_BYTES = totalBloat(CLEAR_BLOAT, UNPREDICTED);

const COLUMNS =
  Prisma.raw(`index_count, skipped_count, estimated_count, unpredicted_count, size_bytes, clear_gain_bytes,
  leaf_pages, density_times_leaves, measured_at, top_level_count, critical_count, warning_count, info_count,
  table_count, unsized_table_count, unpredicted_table_count, table_bytes, toast_bytes, table_bloat_bytes`);

const AFRESH = Prisma.sql`SELECT * FROM (
    SELECT count(*)::int, count(s.skip_reason)::int, count(*) FILTER (WHERE s.source = 'estimate')::int,
      count(*) FILTER (WHERE ${UNPREDICTED})::int, sum(s.size_bytes)::bigint, ${CLEAR_BLOAT}::bigint,
      sum(s.leaf_pages)::bigint, sum(s.leaf_density_percent * s.leaf_pages), max(s.measured_at)
    FROM indexes i LEFT JOIN LATERAL (SELECT * FROM index_states WHERE index_id = i.id OFFSET 0) AS s ON true
    WHERE i.database_id = d.id AND i.dropped_at IS NULL AND NOT i.is_partitioned
  ) AS pages, (
    SELECT count(*)::int FROM indexes WHERE database_id = d.id AND dropped_at IS NULL AND parent_id IS NULL
  ) AS top_level, (
    SELECT count(*) FILTER (WHERE f.severity = 'critical')::int, count(*) FILTER (WHERE f.severity = 'warning')::int,
      count(*) FILTER (WHERE f.severity = 'info')::int
    FROM findings f WHERE f.database_id = d.id AND f.is_open
  ) AS found, (
    SELECT count(*)::int, count(*) FILTER (WHERE s.size_bytes IS NULL)::int,
      count(*) FILTER (WHERE s.bloat_bytes IS NULL AND s.size_bytes IS DISTINCT FROM 0)::int,
      sum(s.size_bytes)::bigint, sum(s.toast_bytes)::bigint, sum(s.bloat_bytes)::bigint
    FROM tables a LEFT JOIN LATERAL (SELECT * FROM table_states WHERE table_id = a.id OFFSET 0) AS s ON true
    WHERE a.database_id = d.id AND a.dropped_at IS NULL AND NOT a.is_partitioned
  ) AS heaps`;

/** Databases as `d`, each with its totals as `t`. */
export const DATABASES_WITH_TOTALS = Prisma.sql`databases d
  LEFT JOIN database_totals kept ON kept.database_id = d.id AND d.id NOT IN (SELECT database_id FROM stale_totals)
  CROSS JOIN LATERAL (
    SELECT ${COLUMNS} WHERE kept.database_id IS NOT NULL UNION ALL ${AFRESH} WHERE kept.database_id IS NULL
  ) AS t`;

/** Those that count towards the totals of a cluster and of the fleet. */
export const IS_COUNTED = Prisma.sql`d.is_watched AND d.listed_at IS NOT NULL`;

/** These two are over `DATABASES_WITH_TOTALS`. */
export const SUMMED_SIZE_BYTES = Prisma.sql`CASE WHEN sum(t.index_count) = 0 THEN 0 ELSE sum(t.size_bytes) END`;
export const SUMMED_BLOAT_BYTES = totalBloat(
  Prisma.sql`sum(t.clear_gain_bytes)`,
  Prisma.sql`t.unpredicted_count > 0`,
);

/** Every transaction that changes indexes, tables, their states, or which findings are open must call this or the next. */
export async function markDatabaseStale(tx: Queries, databaseId: number): Promise<void> {
  await tx.staleTotal.createMany({ data: { databaseId } });
}

export async function markIndexesStale(tx: Queries, indexIds: number[]): Promise<void> {
  await tx.$executeRaw`INSERT INTO stale_totals (database_id)
    SELECT DISTINCT database_id FROM indexes WHERE id = ANY (${indexIds}::int[])`;
}

/**
 * Stores the totals of a cluster's stale databases. The marks go in the statement that sums, so the
 * mark of a change that it cannot see yet stays. The lock keeps an older sum from overwriting a newer one.
 */
export async function refreshTotals(tx: Queries, clusterId: number): Promise<void> {
  await tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtext('leafwatch totals'), ${clusterId}::int)`;
  await tx.$executeRaw`
    WITH marks AS (
      DELETE FROM stale_totals
      WHERE database_id IN (SELECT id FROM databases WHERE cluster_id = ${clusterId})
      RETURNING database_id
    )
    INSERT INTO database_totals (database_id, ${COLUMNS})
    SELECT d.id, t.* FROM databases d, LATERAL (${AFRESH}) AS t WHERE d.id IN (TABLE marks)
    ON CONFLICT (database_id) DO UPDATE SET droppable = NULL, (${COLUMNS}) = (SELECT ${COLUMNS} FROM (SELECT excluded.*) AS fresh)`;
}

export async function refreshAllTotals({ db }: Pick<Store, "db">): Promise<void> {
  await db.$executeRaw`DELETE FROM stale_totals WHERE database_id NOT IN (SELECT id FROM databases)`;
  const clusters = await db.$queryRaw<{ id: number }[]>`
    SELECT DISTINCT cluster_id AS id FROM databases WHERE id IN (SELECT database_id FROM stale_totals)`;
  for (const { id } of clusters) await db.$transaction((tx) => refreshTotals(tx, id));
}
