import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { FindingCounts, FindingFilters, FindingTotals } from "../model.ts";
import { FROM, IS_BLOAT, IS_FREEING_DROP, IS_TABLE_BLOAT, IS_TRIVIAL, matching } from "./findings.ts";

type Row = FindingCounts & Omit<FindingTotals, "counts" | "reclaimableBytes" | "databases">;

/** An index is summed with its partitions, since a drop removes them all. A drop frees its bloat too. */
async function sumFindings(db: Queries, filters: FindingFilters): Promise<Row> {
  const [row] = await db.$queryRaw<[Row]>`
    WITH found AS MATERIALIZED (
      SELECT coalesce(i.parent_id, f.index_id, -f.id) AS family, f.kind, f.severity, f.bytes_at_stake AS bytes, ${IS_TRIVIAL} AS is_trivial,
        ${IS_FREEING_DROP} AS is_drop, ${IS_BLOAT} AS is_bloat, ${IS_BLOAT} AND f.diagnosis ->> 'isSuspected' = 'true' AS is_estimate,
        CASE WHEN ${IS_TABLE_BLOAT} THEN coalesce(t.parent_id, t.id) END AS bloated_table
      ${FROM} AND ${matching(filters)}
    ), families AS (
      SELECT bool_or(is_drop) AS is_drop, bool_or(is_bloat) AS is_bloat, bool_or(is_estimate) AS is_estimate,
        max(bytes) FILTER (WHERE is_drop) AS drop_bytes, sum(bytes) FILTER (WHERE is_bloat) AS bloat_bytes
      FROM found WHERE is_drop OR is_bloat GROUP BY family
    )
    SELECT * FROM (
      SELECT count(*) FILTER (WHERE severity = 'critical')::int AS critical, count(*) FILTER (WHERE severity = 'warning')::int AS warning,
        count(*) FILTER (WHERE severity = 'info')::int AS info, count(*) FILTER (WHERE is_trivial)::int AS "trivialCount",
        count(*) FILTER (WHERE NOT is_drop AND NOT is_bloat AND bloated_table IS NULL)::int AS "noSpaceCount",
        count(*) FILTER (WHERE kind = 'corrupt')::int AS "corruptCount",
        count(DISTINCT bloated_table)::int AS "rewriteCount",
        coalesce(sum(bytes) FILTER (WHERE bloated_table IS NOT NULL), 0)::float8 AS "rewriteBytes"
      FROM found
    ) AS counted, (
      SELECT count(*) FILTER (WHERE NOT is_drop)::int AS "rebuildCount",
        coalesce(sum(bloat_bytes) FILTER (WHERE NOT is_drop), 0)::float8 AS "rebuildBytes",
        count(*) FILTER (WHERE NOT is_drop AND is_estimate)::int AS "estimatedCount",
        count(drop_bytes)::int AS "dropCount", coalesce(sum(drop_bytes), 0)::float8 AS "dropBytes",
        count(drop_bytes) FILTER (WHERE is_bloat)::int AS "bloatedDropCount",
        count(*) FILTER (WHERE is_drop AND drop_bytes IS NULL)::int AS "unknownSizeCount"
      FROM families
    ) AS summed`;
  return row;
}

async function listDatabaseNames(db: Queries, serverId: number | undefined): Promise<string[]> {
  const ofServer =
    serverId === undefined
      ? Prisma.empty
      : Prisma.sql`AND cluster_id = (SELECT cluster_id FROM servers WHERE id = ${serverId})`;
  const rows = await db.$queryRaw<{ name: string }[]>`
    SELECT DISTINCT name FROM databases d
    WHERE is_watched AND EXISTS (SELECT FROM findings WHERE database_id = d.id) ${ofServer} ORDER BY name`;
  return rows.map(({ name }) => name);
}

export async function readFindingTotals(db: Queries, filters: FindingFilters): Promise<FindingTotals> {
  const [{ critical, warning, info, ...sums }, databases] = await Promise.all([
    sumFindings(db, filters),
    listDatabaseNames(db, filters.serverId),
  ]);
  const bytes = sums.rebuildBytes + sums.rewriteBytes + sums.dropBytes;
  const reclaimableBytes = bytes === 0 && sums.unknownSizeCount > 0 ? null : bytes;
  return { counts: { critical, warning, info }, reclaimableBytes, ...sums, databases };
}
