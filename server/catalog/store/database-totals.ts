import { PAGE_BYTES } from "../../platform/format/quantities.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries, Store } from "../../platform/store/store.ts";
import { accessMethodsSql } from "../model/access-methods.ts";

// Sums over indexes and tables. They are stored for each database, and worked out afresh for one that has changed since.

export const UNPREDICTED = Prisma.sql`i.access_method NOT IN ${Prisma.raw(accessMethodsSql("isPredicted", false))}
  AND i.is_valid AND s.reclaimable_bytes IS NULL`;

export const CLEAR_BLOAT = Prisma.sql`sum(CASE WHEN s.reclaimable_bytes <= (s.figures ->> 'rebuilt_margin_bytes')::float8
  THEN 0 ELSE s.reclaimable_bytes END)`;

/** These two are of an index's state `s`. An implied density is of the whole file, whose leaves were not counted. */
export const IS_DENSITY_IMPLIED = Prisma.sql`(s.figures -> 'is_density_implied' = 'true')`;
export const LEAF_WEIGHT = Prisma.sql`coalesce(s.leaf_pages,
  CASE WHEN ${IS_DENSITY_IMPLIED} THEN s.size_bytes / ${Prisma.raw(String(PAGE_BYTES))} END)`;

/** Bloat inside its margin counts as none. A total of nothing is unknown while some part of it is. */
function totalBloat(clearBloat: Prisma.Sql, isUnpredicted: Prisma.Sql): Prisma.Sql {
  return Prisma.sql`CASE WHEN ${clearBloat} > 0 OR NOT bool_or(${isUnpredicted}) THEN ${clearBloat} END`;
}

/** Over indexes `i` with their states `s`. */
export const TOTAL_BLOAT_BYTES = totalBloat(CLEAR_BLOAT, UNPREDICTED);

/** For a query that has findings as `f`. An invalid index may be rebuilt or completed instead. */
export const ADVISES_DROP = Prisma.sql`CASE WHEN f.kind IN ('duplicate', 'redundant', 'unused', 'invalid')
  THEN f.diagnosis #>> '{actions,0,effect}' = 'drop' END IS TRUE`;

/**
 * The count, size and bloat of the indexes that open findings advise dropping. One condition chooses the findings `f`,
 * and the other the indexes `i` or their partitions.
 */
export function droppableSums(ofFindings: Prisma.Sql, ofIndexes: Prisma.Sql = Prisma.sql`true`): Prisma.Sql {
  return Prisma.sql`WITH named AS (
      SELECT DISTINCT f.index_id AS id FROM findings f WHERE ${ofFindings} AND f.is_open AND f.bytes_at_stake > 0
        AND NOT f.is_dismissed AND (f.snoozed_until IS NULL OR f.snoozed_until <= now()) AND ${ADVISES_DROP}
    )
    SELECT count(DISTINCT CASE WHEN i.parent_id IN (TABLE named) THEN i.parent_id ELSE i.id END)::int AS count,
      coalesce(sum(s.size_bytes), 0)::bigint AS size, coalesce(${CLEAR_BLOAT}, 0)::bigint AS bloat
    FROM indexes i JOIN index_states s ON s.index_id = i.id
    WHERE i.id = ANY (ARRAY(TABLE named UNION SELECT c.id FROM indexes c WHERE c.parent_id = ANY (ARRAY(TABLE named))))
      AND i.dropped_at IS NULL AND NOT i.is_partitioned AND ${ofIndexes}`;
}

const COLUMNS =
  Prisma.raw(`index_count, skipped_count, estimated_count, unpredicted_count, size_bytes, clear_gain_bytes,
  leaf_pages, density_times_leaves, is_density_implied, measured_at, top_level_count, critical_count, warning_count, info_count,
  table_count, unsized_table_count, unpredicted_table_count, table_bytes, toast_bytes, table_bloat_bytes, table_measured_at,
  droppable_count, droppable_bytes, droppable_bloat_bytes, expires_at`);

const AFRESH = Prisma.sql`SELECT * FROM (
    SELECT count(*)::int, count(s.skip_reason)::int, count(*) FILTER (WHERE s.source = 'estimate')::int,
      count(*) FILTER (WHERE ${UNPREDICTED})::int, sum(s.size_bytes)::bigint, ${CLEAR_BLOAT}::bigint,
      sum(${LEAF_WEIGHT})::bigint, sum(s.leaf_density_percent * ${LEAF_WEIGHT}), bool_or(${IS_DENSITY_IMPLIED}), max(s.measured_at)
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
      sum(s.size_bytes)::bigint, sum(s.toast_bytes)::bigint, sum(s.bloat_bytes)::bigint, max(s.measured_at)
    FROM tables a LEFT JOIN LATERAL (SELECT * FROM table_states WHERE table_id = a.id OFFSET 0) AS s ON true
    WHERE a.database_id = d.id AND a.dropped_at IS NULL AND NOT a.is_partitioned
  ) AS heaps, (${droppableSums(Prisma.sql`f.database_id = d.id`)}) AS droppable, (
    SELECT min(snoozed_until) FROM findings WHERE database_id = d.id AND is_open AND snoozed_until > now()
  ) AS snoozes`;

/** Databases as `d`, each with its totals as `t`. */
export const DATABASES_WITH_TOTALS = Prisma.sql`databases d
  LEFT JOIN database_totals kept ON kept.database_id = d.id AND d.id NOT IN (SELECT database_id FROM stale_totals)
    AND (kept.expires_at IS NULL OR kept.expires_at > now())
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

function overTables(sum: Prisma.Sql): Prisma.Sql {
  return Prisma.sql`CASE WHEN sum(t.table_count) = 0 THEN 0 ELSE ${sum} END`;
}

/** So are these four. The last gives the fields of `SpaceTotals`. */
export const SUMMED_DATABASE_BYTES = Prisma.sql`CASE WHEN count(d.whole_bytes) = count(*) FILTER (WHERE d.dropped_at IS NULL)
  THEN sum(d.whole_bytes) END`;
export const SUMMED_TABLE_BLOAT_BYTES = overTables(
  totalBloat(Prisma.sql`sum(t.table_bloat_bytes)`, Prisma.sql`t.unpredicted_table_count > 0`),
);
export const SUMMED_RECLAIMABLE_BYTES = totalBloat(
  Prisma.sql`sum(coalesce(t.clear_gain_bytes, 0) + coalesce(t.table_bloat_bytes, 0) + t.droppable_bytes - t.droppable_bloat_bytes)`,
  Prisma.sql`t.unpredicted_count + t.unpredicted_table_count > 0`,
);
export const SPACE_TOTALS = Prisma.sql`${SUMMED_DATABASE_BYTES}::float8 AS "databaseBytes", sum(t.table_count)::int AS "tableCount",
  ${overTables(Prisma.sql`sum(t.table_bytes)`)}::float8 AS "tableBytes", ${overTables(Prisma.sql`sum(t.toast_bytes)`)}::float8 AS "toastBytes",
  coalesce(sum(t.unsized_table_count), 0)::int AS "unsizedTableCount", ${SUMMED_TABLE_BLOAT_BYTES}::float8 AS "tableBloatBytes",
  coalesce(sum(t.unpredicted_table_count), 0)::int AS "unpredictedTableCount",
  ${SUMMED_RECLAIMABLE_BYTES}::float8 AS "totalReclaimableBytes"`;

/** Every transaction that changes indexes, tables, their states, or which findings are open or set aside must call this or the next. */
export async function markDatabaseStale(tx: Queries, databaseId: number): Promise<void> {
  await tx.staleTotal.createMany({ data: { databaseId } });
}

/** A statement, which may also stand in a WITH. */
export function markIndexesStale(indexIds: Prisma.Sql): Prisma.Sql {
  return Prisma.sql`INSERT INTO stale_totals (database_id) SELECT DISTINCT database_id FROM indexes WHERE id = ANY (${indexIds})`;
}

/**
 * Stores the totals of a cluster's stale databases. The marks go in the statement that sums, so the
 * mark of a change that it cannot see yet stays. The lock keeps an older sum from overwriting a newer one.
 */
export async function refreshTotals(tx: Queries, clusterId: number): Promise<void> {
  const isStale =
    await tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtext('leafwatch totals'), ${clusterId}::int)
    WHERE EXISTS (SELECT FROM stale_totals JOIN databases d ON d.id = database_id WHERE d.cluster_id = ${clusterId})`;
  if (!isStale) return;
  await tx.$executeRaw`
    WITH marks AS (
      DELETE FROM stale_totals
      WHERE database_id IN (SELECT id FROM databases WHERE cluster_id = ${clusterId})
      RETURNING database_id
    )
    INSERT INTO database_totals (database_id, ${COLUMNS})
    SELECT d.id, t.* FROM databases d, LATERAL (${AFRESH}) AS t WHERE d.id IN (TABLE marks)
    ON CONFLICT (database_id) DO UPDATE SET (${COLUMNS}) = (SELECT ${COLUMNS} FROM (SELECT excluded.*) AS fresh)`;
}

export async function refreshAllTotals({ db }: Pick<Store, "db">): Promise<void> {
  await db.$executeRaw`DELETE FROM stale_totals WHERE database_id NOT IN (SELECT id FROM databases)`;
  await db.$executeRaw`INSERT INTO stale_totals (database_id) SELECT database_id FROM database_totals WHERE expires_at <= now()`;
  const clusters = await db.$queryRaw<{ id: number }[]>`
    SELECT DISTINCT cluster_id AS id FROM databases WHERE id IN (SELECT database_id FROM stale_totals)`;
  for (const { id } of clusters) await db.$transaction((tx) => refreshTotals(tx, id));
}
