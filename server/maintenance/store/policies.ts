import { HISTORY_START } from "../../catalog/store/continuity.ts";
import { ADVISES_DROP } from "../../catalog/store/database-totals.ts";
import { FINDING_STATE } from "../../findings/store/findings.ts";
import { CLOCK_TOLERANCE_MS } from "../../platform/model/time.ts";
import { LATEST_TIME } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Policy } from "../model/settings.ts";
import type { PolicyAttempt, PolicyCandidate, PolicyOperation } from "../policy-rules.ts";
import { IS_IN_DOUBT } from "./distrusted.ts";
import { inClusterOf, UNFINISHED } from "./operations.ts";

export async function serversWithPolicy(db: Queries): Promise<number[]> {
  const rows = await db.$queryRaw<{ id: number }[]>`
    SELECT server_id AS id FROM maintenance_settings WHERE settings -> 'policy' <> 'null' AND (settings -> 'enabled')::bool
      OR (settings -> 'policy' -> 'dryRun')::bool`;
  return rows.map(({ id }) => id);
}

/** The fields of a `PolicyTarget`, for an index `i` of a database `d`. */
const TARGET = Prisma.sql`d.name AS database, i.is_unique AS "isUnique",
  (SELECT json_agg(pair) FROM indexes n, LATERAL (VALUES (ARRAY[n.schema_name, n.name]), (ARRAY[n.table_schema, n.table_name])) AS names (pair)
    WHERE n.id IN (i.id, i.parent_id)) AS names,
  EXISTS (SELECT FROM findings f WHERE f.index_id IN (i.id, i.parent_id) AND f.kind = 'bloat'
    AND (f.is_dismissed OR f.snoozed_until > now())) AS "isSetAside",
  EXISTS (SELECT FROM findings f WHERE f.index_id = i.id AND f.kind = 'corrupt' AND f.is_open) AS "isCorrupt",
  EXISTS (SELECT FROM findings f WHERE f.index_id = i.id AND f.is_open AND ${IS_IN_DOUBT}) AS "isInDoubt",
  EXISTS (SELECT FROM findings f WHERE f.table_id = i.table_id AND f.kind = 'damaged-table' AND f.is_open) AS "hasDamagedTable"`;

/** Of one server, or of all. Those that are being cancelled are left out. */
export function readPolicyOperations(db: Queries, serverId: number | null): Promise<PolicyOperation[]> {
  return db.$queryRaw`
    SELECT o.id, o.server_id AS "serverId", o.is_dry_run AS "isDryRun", o.stop_at AS "stopAt", ${TARGET},
      s.size_bytes::float8 AS "sizeBytes", d.is_watched AS "isWatched", v.paused AS "isServerPaused"
    FROM operations o JOIN indexes i ON i.id = o.index_id JOIN databases d ON d.id = i.database_id
      JOIN servers v ON v.id = o.server_id LEFT JOIN index_states s ON s.index_id = i.id
    WHERE o.status IN ('queued', 'running') AND o.trigger = 'policy' AND NOT o.cancel_requested
      AND o.server_id = coalesce(${serverId}::int, o.server_id)`;
}

/** Indexes and partitions whose stored figures pass the thresholds, the largest gain first. */
export function readPolicyCandidates(
  db: Queries,
  clusterId: number,
  policy: Policy,
): Promise<PolicyCandidate[]> {
  return db.$queryRaw`
    SELECT i.id AS "indexId", ${TARGET}, i.schema_name AS schema, i.name, s.size_bytes::float8 AS "sizeBytes",
      s.reclaimable_bytes::float8 AS "gainBytes", s.source::text, s.unchanged_at AS "unchangedAt",
      EXISTS (SELECT FROM findings f WHERE f.index_id IN (i.id, i.parent_id) AND ${FINDING_STATE} = 'open'
        AND ${ADVISES_DROP}) AS "isToBeDropped",
      (i.structure::json ->> 'isExclusion')::bool AS "isExclusion", (i.structure::json ->> 'isDeferrable')::bool AS "isDeferrable",
      (SELECT max(at) FROM index_events WHERE index_id = i.id AND kind = 'rebuilt' AND at > ${HISTORY_START}) AS "rebuiltAt",
      (SELECT max(finished_at) FROM operations WHERE index_id IN (i.id, i.parent_id) AND kind = 'rebuild'
        AND (partitions = '{}' OR i.structure::json ->> 'quotedName' = ANY (partitions))
        AND status NOT IN ('refused', 'reported') AND preview IS NOT NULL AND finished_at > ${HISTORY_START}) AS "triedAt",
      chosen.queued_at AS "chosenAt", chosen.reason AS "lastReason"
    FROM databases d JOIN indexes i ON i.database_id = d.id JOIN index_states s ON s.index_id = i.id
      LEFT JOIN LATERAL (SELECT queued_at, reason FROM operations
        WHERE index_id = i.id AND trigger = 'policy' AND is_dry_run = ${policy.dryRun} ORDER BY id DESC LIMIT 1) AS chosen ON true,
      LATERAL (SELECT s.reclaimable_bytes - coalesce((s.figures ->> 'rebuilt_margin_bytes')::float8, 0) AS bytes) AS sure
    WHERE d.cluster_id = ${clusterId} AND d.is_watched AND i.dropped_at IS NULL AND NOT i.is_partitioned AND i.is_valid
      AND i.table_schema <> 'pg_catalog'
      AND s.reclaimable_bytes > 0 AND sure.bytes > 0 AND sure.bytes >= ${policy.minGainBytes}::float8
      AND 100 * sure.bytes >= ${policy.minGainPercent}::float8 * s.size_bytes
    ORDER BY s.reclaimable_bytes DESC, i.id`;
}

/** When the policy's last rebuild was queued, if its checks found no disk guard. */
export async function readUnguardedAt(db: Queries, serverId: number): Promise<Date | null> {
  const [last] = await db.$queryRaw<{ at: Date | null }[]>`
    SELECT CASE WHEN (preview -> 'checks')::jsonb @> '[{"topic": "disk-guard"}]' THEN queued_at END AS at
    FROM operations WHERE server_id = ${serverId} AND trigger = 'policy' AND preview IS NOT NULL AND queued_at <= ${LATEST_TIME}
    ORDER BY id DESC LIMIT 1`;
  return last?.at ?? null;
}

/** Whether an operation on the server's cluster, or its clean-up, is not over yet. */
export async function isClusterBusy(db: Queries, serverId: number): Promise<boolean> {
  return (await db.operation.count({ where: { ...inClusterOf(serverId), ...UNFINISHED } })) > 0;
}

/** What policies have started on a cluster since then, in one mode, oldest first. It leaves out any that is dated in the future. */
export function readPolicyAttempts(
  db: Queries,
  clusterId: number,
  isDryRun: boolean,
  since: Date,
): Promise<PolicyAttempt[]> {
  return db.$queryRaw`
    SELECT status, reason, preview -> 'checks' AS checks, queued_at AS "queuedAt", finished_at AS "finishedAt" FROM operations
    WHERE server_id IN (SELECT id FROM servers WHERE cluster_id = ${clusterId})
      AND trigger = 'policy' AND is_dry_run = ${isDryRun} AND queued_at BETWEEN ${since} AND ${LATEST_TIME} ORDER BY id`;
}

export async function readSettingsChangedAt(db: Queries, serverId: number): Promise<Date | null> {
  const where = {
    serverId,
    action: "change-maintenance",
    at: { lte: new Date(Date.now() + CLOCK_TOLERANCE_MS) },
  };
  return (await db.auditEntry.findFirst({ where, orderBy: { id: "desc" } }))?.at ?? null;
}
