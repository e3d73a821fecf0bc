import type { ConnectionReport, NodeFacts } from "../../clusters/model.ts";
import type { WatchedIndex } from "../../indexes/model.ts";
import { INDEXES_WITH_STATE } from "../../indexes/store/indexes.ts";
import type { Queries } from "../../platform/store/store.ts";

// The latest state of the watched servers, for /metrics.

export interface ServerMetrics {
  id: number;
  clusterId: number;
  name: string;
  paused: boolean;
  /** These four are null until it has been contacted. */
  connected: boolean | null;
  role: NodeFacts["role"] | null;
  version: string | null;
  source: ConnectionReport["source"];
  /** The end of its last whole snapshot that did not fail. */
  snapshotAt: Date | null;
  /** Of its cluster. Null until its databases have been listed. */
  unreadableDatabaseCount: number | null;
}

export function readServerMetrics(db: Queries): Promise<ServerMetrics[]> {
  return db.$queryRaw`
    SELECT v.id, v.cluster_id AS "clusterId", v.name, v.paused,
      (v.report ->> 'connected')::boolean AS connected, v.node ->> 'role' AS role,
      v.report ->> 'serverVersion' AS version, v.report ->> 'source' AS source,
      (SELECT finished_at FROM runs WHERE server_id = v.id AND kind = 'snapshot' AND index_id IS NULL
        AND status IN ('succeeded', 'partial') ORDER BY id DESC LIMIT 1) AS "snapshotAt",
      (SELECT count(problem) FILTER (WHERE is_watched)::int FROM databases
        WHERE cluster_id = v.cluster_id AND dropped_at IS NULL HAVING count(*) > 0) AS "unreadableDatabaseCount"
    FROM servers v ORDER BY v.id`;
}

export interface WorstIndex extends Pick<WatchedIndex, "serverName" | "database" | "schema" | "name"> {
  clusterId: number;
  sizeBytes: number | null;
  reclaimableBytes: number;
  leafDensityPercent: number | null;
}

/** As in the totals, bloat inside its margin counts as none, and a partitioned index counts by its partitions. */
export function readWorstIndexes(db: Queries, count: number): Promise<WorstIndex[]> {
  return db.$queryRaw`
    SELECT d.cluster_id AS "clusterId", v.name AS "serverName", d.name AS database, i.schema_name AS schema, i.name,
      s.size_bytes::float8 AS "sizeBytes", s.reclaimable_bytes::float8 AS "reclaimableBytes",
      s.leaf_density_percent AS "leafDensityPercent"
    ${INDEXES_WITH_STATE}
    WHERE d.is_watched AND i.dropped_at IS NULL AND NOT i.is_partitioned AND s.reclaimable_bytes > 0
      AND s.reclaimable_bytes > coalesce((s.figures ->> 'rebuilt_margin_bytes')::float8, 0)
    ORDER BY s.reclaimable_bytes DESC NULLS LAST, i.id LIMIT ${count}`;
}

interface SizedDatabase {
  clusterId: number;
  server: string;
  database: string;
  sizeBytes: number;
}

export function readLargestDatabases(db: Queries, count: number): Promise<SizedDatabase[]> {
  return db.$queryRaw`
    SELECT d.cluster_id AS "clusterId", v.name AS server, d.name AS database, d.whole_bytes::float8 AS "sizeBytes"
    FROM databases d JOIN servers v ON v.cluster_id = d.cluster_id AND v.is_scanned
    WHERE d.is_watched AND d.whole_bytes IS NOT NULL ORDER BY d.whole_bytes DESC, d.id LIMIT ${count}`;
}

/** A partitioned table counts by its partitions. */
export function readWorstTables(
  db: Queries,
  count: number,
): Promise<(SizedDatabase & { schema: string; table: string; bloatBytes: number })[]> {
  return db.$queryRaw`
    SELECT d.cluster_id AS "clusterId", v.name AS server, d.name AS database, t.schema_name AS schema, t.name AS table,
      s.size_bytes::float8 AS "sizeBytes", s.bloat_bytes::float8 AS "bloatBytes"
    FROM table_states s JOIN tables t ON t.id = s.table_id JOIN databases d ON d.id = t.database_id
    JOIN servers v ON v.cluster_id = d.cluster_id AND v.is_scanned
    WHERE s.bloat_bytes > 0 AND d.is_watched AND t.dropped_at IS NULL AND NOT t.is_partitioned
    ORDER BY s.bloat_bytes DESC, t.id LIMIT ${count}`;
}
