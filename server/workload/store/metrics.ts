import type { Queries } from "../../platform/store/store.ts";

// Only counts and times: no metric names a statement.

interface Labels {
  cluster_id: string;
  server: string;
}

export function readReadingTimes(db: Queries): Promise<(Labels & { readAt: Date })[]> {
  return db.$queryRaw`SELECT v.cluster_id::text, v.name AS server, r.read_at AS "readAt"
    FROM servers v JOIN statement_readings r ON r.server_id = v.id WHERE v.reads_statements AND r.read_at IS NOT NULL ORDER BY v.name`;
}

type AdviceTotals = Labels & { advisedAt: Date; suggestionCount: number; unplannedShare: number | null };

/** By cluster, under the name of its scanned node. */
export function readAdviceTotals(db: Queries): Promise<AdviceTotals[]> {
  return db.$queryRaw`
    SELECT v.cluster_id::text, v.name AS server, max(a.advised_at) AS "advisedAt", coalesce(sum(suggested.count), 0)::int AS "suggestionCount",
      coalesce(sum(unplanned.ms), 0) / nullif(sum((a.coverage ->> 'totalMs')::float8), 0) AS "unplannedShare"
    FROM servers v JOIN databases d USING (cluster_id) JOIN database_advice a ON a.database_id = d.id
    LEFT JOIN (SELECT t.database_id, count(*) FROM suggestions s JOIN tables t ON t.id = s.table_id
      WHERE s.closed_at IS NULL GROUP BY t.database_id) AS suggested ON suggested.database_id = d.id,
    LATERAL (SELECT sum((one ->> 'totalMs')::float8) AS ms FROM json_array_elements(a.coverage -> 'unplanned') AS one) AS unplanned
    WHERE v.is_scanned AND d.is_watched AND d.dropped_at IS NULL
      AND v.cluster_id IN (SELECT cluster_id FROM servers WHERE reads_statements)
    GROUP BY v.id ORDER BY v.name`;
}
