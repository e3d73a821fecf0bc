import {
  DATABASES_WITH_TOTALS,
  IS_COUNTED,
  SUMMED_BLOAT_BYTES,
  SUMMED_DATABASE_BYTES,
  SUMMED_SIZE_BYTES,
  SUMMED_TABLE_BLOAT_BYTES,
} from "../../catalog/store/database-totals.ts";
import type { TrendFigure } from "../../history/model.ts";
import { readSeries } from "../../history/store/read-series.ts";
import { CLUSTER_TOTALS, FLEET_TOTALS } from "../../history/store/series.ts";
import { LATEST_TIME } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries, Store } from "../../platform/store/store.ts";
import type { TrendPoint, TrendQuery } from "../model/trend.ts";

const FIGURES = Prisma.raw("size_bytes, reclaimable_bytes, database_bytes, table_bloat_bytes");

/** `basis` is a hash of what shifts a total without any change in the indexes: the databases, their sources, breaks in history, the number of estimates, and whether tables are measured. */
const TOTALS = Prisma.sql`${SUMMED_SIZE_BYTES} AS size_bytes,
  CASE WHEN sum(t.index_count) = 0 THEN 0 ELSE ${SUMMED_BLOAT_BYTES} END AS reclaimable_bytes,
  ${SUMMED_DATABASE_BYTES} AS database_bytes, ${SUMMED_TABLE_BLOAT_BYTES} AS table_bloat_bytes,
  hashtext(string_agg(concat_ws(' ', d.id, d.source, jsonb_array_length(d.checks), date_part('epoch', d.broken_at),
      t.table_bloat_bytes IS NULL AND t.unpredicted_table_count > 0), ',' ORDER BY d.id)
    || coalesce(sum(t.estimated_count) FILTER (WHERE d.source <> 'estimate'), 0)) AS basis`;

/**
 * The fleet's series has a row for each round of snapshots, so that it does not grow with the number of servers.
 * The newest row is replaced, unless it already includes a snapshot of this cluster or the basis has changed.
 */
export async function saveFleetTotals({ pool }: Store, clusterId: number, moment: Date): Promise<void> {
  const at = `'${moment.toISOString()}'::timestamptz`;
  // One message with no parameters, which the store runs to its commit. So no frozen client can hold this lock.
  await pool.query(`
    SELECT pg_advisory_xact_lock(hashtext('leafwatch fleet totals'));
    WITH fresh AS (SELECT ${TOTALS.sql} FROM ${DATABASES_WITH_TOTALS.sql} WHERE ${IS_COUNTED.sql} HAVING count(*) > 0),
    newest AS (SELECT * FROM fleet_totals WHERE at <= ${LATEST_TIME.sql} ORDER BY at DESC LIMIT 1),
    replaced AS (
      DELETE FROM fleet_totals WHERE at = (
        SELECT at FROM newest JOIN fresh USING (basis)
        WHERE date_trunc('day', at) = date_trunc('day', ${at})
          AND NOT EXISTS (SELECT FROM cluster_totals WHERE cluster_id = ${clusterId} AND at >= newest.began_at AND at < ${at}))
      RETURNING began_at
    )
    INSERT INTO fleet_totals (at, began_at, ${FIGURES.sql}, basis)
    SELECT greatest(${at}, (SELECT at + interval '1 ms' FROM newest)), coalesce((TABLE replaced), ${at}), * FROM fresh
    ON CONFLICT DO NOTHING`);
}

export async function saveClusterTotals(tx: Queries, clusterId: number, at: Date): Promise<void> {
  await tx.$executeRaw`
    INSERT INTO cluster_totals (cluster_id, at, ${FIGURES}, basis)
    SELECT ${clusterId}, ${at}, ${TOTALS} FROM ${DATABASES_WITH_TOTALS}
    WHERE ${IS_COUNTED} AND d.cluster_id = ${clusterId} HAVING count(*) > 0
    ON CONFLICT DO NOTHING`;
}

/** Adds a point without the removed server. Earlier points stay, unless it was the last server. */
export async function updateTrendAfterRemoval(tx: Queries): Promise<void> {
  if ((await tx.cluster.count()) === 0) {
    await tx.fleetTotal.deleteMany();
    await tx.dailyFleetTotal.deleteMany();
    return;
  }
  // With nothing measured left, the totals are unknown and have no basis.
  await tx.$executeRaw`
    WITH fresh AS (SELECT ${TOTALS} FROM ${DATABASES_WITH_TOTALS} WHERE ${IS_COUNTED}),
    newest AS (SELECT greatest(date_trunc('milliseconds', now()), at + interval '1 ms') AS next_at, basis
      FROM fleet_totals WHERE at <= ${LATEST_TIME} ORDER BY at DESC LIMIT 1)
    INSERT INTO fleet_totals (at, began_at, ${FIGURES}, basis)
    SELECT next_at, next_at, ${FIGURES}, coalesce(fresh.basis, 0) FROM fresh, newest
    WHERE newest.basis <> coalesce(fresh.basis, 0) ON CONFLICT DO NOTHING`;
}

/** Of one cluster, or of the fleet. */
export async function readTrend(
  db: Queries,
  clusterId: number | null,
  query: Omit<TrendQuery, "serverId">,
): Promise<TrendPoint[]> {
  const series = clusterId === null ? FLEET_TOTALS : CLUSTER_TOTALS;
  const points = await readSeries<
    Record<TrendFigure | "databaseBytes" | "tableBloatBytes" | "basis", number>,
    TrendFigure
  >(db, series, clusterId, query);
  return points.map(({ at, row, summary }, position) => ({
    at,
    sizeBytes: row.sizeBytes ?? null,
    reclaimableBytes: row.reclaimableBytes ?? null,
    databaseBytes: row.databaseBytes ?? null,
    tableBloatBytes: row.tableBloatBytes ?? null,
    bloatBytes:
      row.tableBloatBytes === undefined
        ? (row.reclaimableBytes ?? null)
        : row.tableBloatBytes + (row.reclaimableBytes ?? 0),
    summary,
    startsSegment: position > 0 && row.basis !== points[position - 1]?.row.basis,
  }));
}
