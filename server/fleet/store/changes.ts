import type { Page } from "../../platform/model/paging.ts";
import { iso } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { ChangeQuery, IndexChange } from "../model/trend.ts";

const READ = Prisma.raw(
  "measured_at, source, method, size_bytes, rebuilt_bytes, rebuilt_margin_bytes, leaf_density_percent",
);

/**
 * Whether the index was absent then, and its newest measurement if not. Roll-ups are read only if no snapshot is that
 * old. An index that is made again keeps its row and loses its `dropped_at`, so only its events show the gap.
 */
function stateAt(time: string): Prisma.Sql {
  const at = Prisma.sql`${time}::timestamptz`;
  const until = Prisma.sql`index_id = i.id AND measured_at <= ${at}`;
  return Prisma.sql`SELECT measured_at, size_bytes, gain, rebuilt_margin_bytes AS margin, method, seen.dropped_at,
      coalesce(i.first_seen_at > ${at} OR i.dropped_at <= ${at}
        OR measured_at IS NULL AND seen.dropped_at > coalesce(seen.made_at, '-infinity'), false) AS is_absent,
      CASE WHEN measured_at IS NOT NULL THEN json_build_object('measuredAt', ${iso("measured_at")}, 'source', source,
        'sizeBytes', size_bytes, 'reclaimableBytes', gain, 'leafDensityPercent', leaf_density_percent) END AS reading
    FROM (
      SELECT max(at) FILTER (WHERE kind = 'dropped') AS dropped_at, max(at) FILTER (WHERE kind IN ('rebuilt', 'break')) AS made_at
      FROM index_events WHERE index_id = i.id AND kind <> 'vacuumed' AND at <= ${at}
    ) AS seen LEFT JOIN (
      (SELECT ${READ} FROM measurements WHERE ${until} ORDER BY measured_at DESC LIMIT 1)
      UNION ALL
      (SELECT ${READ} FROM daily_measurements WHERE ${until} AND day <= ${at} ORDER BY day DESC LIMIT 1)
      LIMIT 1
    ) AS newest ON measured_at > coalesce(seen.dropped_at, '-infinity') AND coalesce(i.dropped_at > ${at}, true),
    LATERAL (SELECT CASE WHEN rebuilt_bytes > size_bytes THEN 0 ELSE size_bytes - rebuilt_bytes END AS gain) AS worked`;
}

/**
 * Leaves out an index whose gain moved only inside its margins, if nothing else happened to it. A partitioned index is
 * listed only for a finding of its own, since its partitions are listed for the rest.
 */
export async function listChanges(db: Queries, query: ChangeQuery): Promise<Page<IndexChange>> {
  const { serverId = null, from, to, limit, offset } = query;
  const between = Prisma.sql`> ${from}::timestamptz AND at <= ${to}::timestamptz`;
  const [{ total, items }] = await db.$queryRaw<[{ total: number; items: IndexChange[] | null }]>`
    WITH compared AS (
      SELECT i.id AS "indexId", v.id AS "serverId", v.name AS "serverName", d.name AS database, i.schema_name AS schema, i.name,
        i.table_name AS table, i.table_schema AS "tableSchema", i.is_partitioned AS "isPartitioned",
        earlier.reading AS before, later.reading AS after,
        CASE WHEN is_broken THEN NULL WHEN earlier.is_absent THEN later.size_bytes
          WHEN later.is_absent THEN -earlier.size_bytes
          ELSE later.size_bytes - earlier.size_bytes END AS "sizeChangeBytes",
        CASE WHEN later.method = earlier.method AND NOT is_broken THEN later.gain - earlier.gain END AS "reclaimableChangeBytes",
        coalesce(earlier.margin, 0) + coalesce(later.margin, 0) AS margin,
        ARRAY(SELECT 'first-seen' WHERE earlier.is_absent AND (NOT later.is_absent OR i.first_seen_at > ${from}::timestamptz
            OR later.dropped_at > ${from}::timestamptz))
          || ARRAY(SELECT DISTINCT kind::text FROM index_events
            WHERE index_id = i.id AND kind IN ('rebuilt', 'renamed', 'dropped') AND at ${between}
              -- The return of a dropped index is stored as a rebuild.
              AND (earlier.is_absent AND kind = 'rebuilt' AND at = (SELECT min(at) FROM index_events
                WHERE index_id = i.id AND kind IN ('rebuilt', 'break') AND at > earlier.dropped_at)) IS NOT TRUE)
          || ARRAY(SELECT 'history-break' WHERE is_broken) AS events,
        found.opened AS "findingsOpened", found.closed AS "findingsClosed"
      FROM indexes i JOIN databases d ON d.id = i.database_id JOIN servers v ON v.cluster_id = d.cluster_id AND v.is_scanned
      CROSS JOIN LATERAL (${stateAt(from)}) AS earlier CROSS JOIN LATERAL (${stateAt(to)}) AS later,
      LATERAL (SELECT i.broken_at IS NOT NULL AND EXISTS (SELECT FROM index_events WHERE index_id = i.id AND kind = 'break'
        AND at > coalesce(earlier.measured_at, ${from}::timestamptz) AND at <= ${to}::timestamptz) AS is_broken) AS continuity,
      LATERAL (SELECT count(*) FILTER (WHERE e.kind = 'opened') AS opened, count(*) FILTER (WHERE e.kind = 'closed') AS closed
        FROM findings f JOIN finding_events e ON e.finding_id = f.id WHERE f.index_id = i.id AND at ${between}) AS found
      WHERE d.is_watched AND (NOT i.is_partitioned OR found.opened + found.closed > 0) AND i.first_seen_at <= ${to}::timestamptz
        AND coalesce(i.dropped_at > ${from}::timestamptz, true)
        AND (${serverId}::int IS NULL OR d.cluster_id = (SELECT cluster_id FROM servers WHERE id = ${serverId}))
    ), changed AS MATERIALIZED (
      SELECT *, greatest(abs("sizeChangeBytes"), abs("reclaimableChangeBytes")) AS weight FROM compared
      WHERE "sizeChangeBytes" <> 0 OR abs("reclaimableChangeBytes") > margin OR events <> '{}' OR "findingsOpened" + "findingsClosed" > 0
    )
    SELECT (SELECT count(*)::int FROM changed) AS total, (SELECT jsonb_agg(to_jsonb(page) - 'weight' - 'margin') FROM (
      SELECT * FROM changed ORDER BY weight DESC NULLS LAST, "indexId" LIMIT ${limit} OFFSET ${offset}) AS page) AS items`;
  return { items: items ?? [], total, limit, offset };
}
