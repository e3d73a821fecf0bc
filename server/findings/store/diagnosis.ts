import { accessMethodsSql } from "../../catalog/model/access-methods.ts";
import type { Conditions } from "../../catalog/model/horizon.ts";
import { HISTORY_START } from "../../catalog/store/continuity.ts";
import { integrityStatuses } from "../../catalog/store/integrity.ts";
import { CURRENT_RECALL } from "../../catalog/store/recall.ts";
import { PAGE_IDS, readInPages } from "../../platform/store/bulk.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import { allowSilence, DEAD_AFTER_SECONDS } from "../../platform/store/silent-sessions.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { ThresholdOverrides } from "../../thresholds/model.ts";
import type { Subject, TableContext } from "../rules/subject.ts";

// What a diagnosis needs from the store, a database at a time.

export async function listedDatabaseIds(db: Queries, clusterId: number): Promise<number[]> {
  const where = { clusterId, isWatched: true, listedAt: { not: null } };
  return (await db.database.findMany({ where, select: { id: true } })).map(({ id }) => id);
}

export interface JudgedDatabase extends Pick<TableContext, "blockBytes" | "database" | "rewriteExtensions"> {
  conditions: Conditions | null;
  listedAt: Date;
}

/** Locks the row, so that one diagnosis of it runs at a time. That of a large database computes for seconds. */
export async function lockDatabase(tx: Queries, id: number): Promise<JudgedDatabase | undefined> {
  await allowSilence(tx, DEAD_AFTER_SECONDS);
  const rows = await tx.$queryRaw<JudgedDatabase[]>`
    SELECT conditions, block_bytes AS "blockBytes", listed_at AS "listedAt", name AS database, rewrite_extensions AS "rewriteExtensions"
    FROM databases WHERE id = ${id} FOR NO KEY UPDATE`;
  return rows[0];
}

export interface StoredSubject extends Omit<Subject, "figures" | "outlook" | "thresholds" | "open"> {
  id: number;
  tableSchema: string;
  table: string;
  parentId: number | null;
  /** Its own, laid over its parent's. */
  overrides: ThresholdOverrides | null;
  /** With names as in SQL. A tiny index without a finding has only its size. */
  storedFigures: object | null;
  measuredAtMs: number | null;
  /** Its figures are known to have held up to this time. */
  currentAt: string | null;
  rebuiltAtMs: number | null;
}

export interface SubjectQuery {
  databaseId: number;
  /** The nodes whose usage counts, and the one of them that takes writes. */
  serverIds: number[];
  writerId: number | null;
  tinyBytes: number;
  /** Only the indexes of these tables. */
  tableIds?: number[];
}

/** In the order of their ids, so that findings are numbered in that order too. */
export async function readSubjects(db: Queries, query: SubjectQuery): Promise<StoredSubject[]> {
  const { databaseId, serverIds, writerId, tinyBytes, tableIds } = query;
  // A partition's use is its parent's too, even once it has been dropped. Usage is looked up index by index:
  // joined as a whole, it takes quadratic time until the store has statistics.
  const subjects = await readInPages<StoredSubject>(
    db,
    Prisma.sql`indexes WHERE database_id = ${databaseId} AND dropped_at IS NULL
      ${tableIds ? Prisma.sql`AND table_id = ANY (${tableIds}::int[])` : Prisma.empty}`,
    Prisma.sql`
      SELECT i.id, i.oid, i.schema_name AS schema, i.name, i.table_schema AS "tableSchema", i.table_name AS table,
        i.access_method AS "accessMethod", i.is_unique AS "isUnique",
        i.is_primary AS "isPrimary", i.is_valid AS "isValid", i.is_partitioned AS "isPartitioned", i.parent_oid AS "parentOid",
        i.parent_id AS "parentId", i.structure::json, i.definition, overrides, used.usage, used.idle_ms AS "idleMs",
        used.unscanned_ms AS "unscannedMs", used.is_stale IS TRUE AS "hasStaleCounters", used.was_scanned IS TRUE AS "wasScanned",
        used.visits AS "pageVisitCount", used.last_scan_at AS "lastScanAt",
        used.last_read AS "primaryScanCount", CASE WHEN is_approximate THEN ${CURRENT_RECALL} END AS recall,
        coalesce(i.application_setting, p.application_setting) AS "applicationSetting", i.first_row_count AS "firstRowCount",
        ${integrityStatuses(serverIds)} AS integrity,
        i.fill_factor_percent AS "fillFactorPercent", s.unchanged_at IS NOT NULL AS "isUnchanged",
        CASE WHEN matters THEN s.figures ELSE jsonb_build_object('size_bytes', s.size_bytes) END AS "storedFigures",
        CASE WHEN s.skip_kind IS NOT NULL THEN json_build_object('kind', s.skip_kind, 'reason', s.skip_reason) END AS skip,
        1000 * date_part('epoch', s.measured_at) AS "measuredAtMs", greatest(s.measured_at, s.unchanged_at) AS "currentAt",
        CASE WHEN matters THEN (SELECT activity FROM index_usage WHERE (index_id, server_id) = (i.id, ${writerId}::int)) END AS activity,
        CASE WHEN matters THEN (SELECT 1000 * date_part('epoch', max(at)) FROM index_events
          WHERE index_id = i.id AND kind = 'rebuilt' AND at > ${HISTORY_START}) END AS "rebuiltAtMs"
      FROM indexes i
      LEFT JOIN indexes p ON p.id = i.parent_id
      LEFT JOIN index_states s ON s.index_id = i.id
      LEFT JOIN LATERAL (
        SELECT json_build_object('scanCount', sum(scans), 'entriesRead', sum(entries)) AS usage,
          CASE WHEN count(*) = ${serverIds.length} AND NOT bool_or(is_stale)
            THEN greatest(0, 1000 * date_part('epoch', min(observed_at) - max(idle_since))) END AS idle_ms,
          1000 * date_part('epoch', min(observed_at) - max(unscanned_since)) AS unscanned_ms, bool_or(is_stale) AS is_stale,
          bool_or(was_scanned) AS was_scanned, sum(last_read) FILTER (WHERE server_id = ${writerId}::int) AS last_read,
          sum(visits) FILTER (WHERE server_id = ${writerId}::int) AS visits, max(last_scan_at) AS last_scan_at
        FROM (
          SELECT u.server_id, sum(u.scan_count) AS scans, sum(u.entries_read) AS entries, max(u.observed_at) AS observed_at,
            greatest(min(u.observed_since), max(u.disturbed_at)) AS idle_since,
            greatest(min(u.observed_since), max(u.last_used_at)) AS unscanned_since, count(u.last_used_at) > 0 AS was_scanned,
            bool_and(u.activity::text = 'null') AS is_stale, sum((u.activity ->> 'pageVisitCount')::bigint) AS visits,
            max((u.activity ->> 'lastScanAt')::timestamptz) AS last_scan_at,
            sum(u.last_scan_count + coalesce((u.own_scans ->> 'seenScans')::bigint, 0)) AS last_read
          FROM index_usage u
          WHERE u.index_id = ANY (i.id || CASE WHEN i.is_partitioned THEN ARRAY(SELECT id FROM indexes WHERE parent_id = i.id) END)
          GROUP BY u.server_id OFFSET 0
        ) AS by_node WHERE server_id = ANY (${serverIds}::int[]) HAVING count(*) > 0
      ) AS used ON true,
      LATERAL (SELECT coalesce(p.thresholds || i.thresholds, i.thresholds, p.thresholds) AS overrides) AS laid,
      LATERAL (SELECT i.access_method IN ${Prisma.raw(accessMethodsSql("isApproximate"))} AS is_approximate) AS kind,
      LATERAL (SELECT coalesce(s.size_bytes >= ${tinyBytes}::bigint, false) OR overrides IS NOT NULL OR is_approximate OR i.access_method IN ${Prisma.raw(accessMethodsSql("hasPendingList"))}
        OR i.access_method IN ${Prisma.raw(accessMethodsSql("hasBlockRanges"))}
        OR i.id IN (SELECT index_id FROM findings WHERE is_open OR waiting_since IS NOT NULL) AS matters) AS weighed
      WHERE i.id = ANY (${PAGE_IDS})`,
  );
  return subjects.sort((a, b) => a.id - b.id);
}
