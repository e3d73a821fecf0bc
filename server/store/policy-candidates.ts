import type { PolicyCandidate } from "../analysis/operations/policy.ts";
import type { Policy } from "../model/maintenance.ts";
import { HISTORY_START } from "./continuity.ts";
import { inClusterOf, UNFINISHED } from "./operations.ts";
import type { Queries } from "./store.ts";

export async function serversWithPolicy(db: Queries): Promise<number[]> {
  const rows = await db.$queryRaw<{ id: number }[]>`
    SELECT server_id AS id FROM maintenance_settings WHERE settings -> 'policy' <> 'null' AND (settings -> 'enabled')::bool
      OR (settings -> 'policy' -> 'dryRun')::bool`;
  return rows.map(({ id }) => id);
}

/** Indexes and partitions whose stored figures pass the thresholds, the largest gain first. */
export function readPolicyCandidates(
  db: Queries,
  clusterId: number,
  policy: Policy,
): Promise<PolicyCandidate[]> {
  return db.$queryRaw`
    SELECT i.id AS "indexId", d.name AS database, i.schema_name AS schema, i.name, s.size_bytes::float8 AS "sizeBytes",
      s.reclaimable_bytes::float8 AS "gainBytes", s.source::text, s.unchanged_at AS "unchangedAt",
      (SELECT json_agg(pair) FROM indexes n, LATERAL (VALUES (ARRAY[n.schema_name, n.name]), (ARRAY[n.table_schema, n.table_name])) AS names (pair)
        WHERE n.id IN (i.id, i.parent_id)) AS names,
      i.is_unique AS "isUnique",
      (i.structure::json ->> 'isExclusion')::bool AS "isExclusion", (i.structure::json ->> 'isDeferrable')::bool AS "isDeferrable",
      EXISTS (SELECT FROM findings f WHERE f.index_id IN (i.id, i.parent_id) AND f.kind = 'bloat'
        AND (f.is_dismissed OR f.snoozed_until > now())) AS "isSetAside",
      (SELECT max(at) FROM index_events WHERE index_id = i.id AND kind = 'rebuilt' AND at > ${HISTORY_START}) AS "rebuiltAt",
      (SELECT max(finished_at) FROM operations WHERE index_id IN (i.id, i.parent_id) AND kind = 'rebuild'
        AND status NOT IN ('refused', 'reported') AND preview IS NOT NULL AND finished_at > ${HISTORY_START}) AS "triedAt",
      (SELECT max(queued_at) FROM operations WHERE index_id = i.id AND trigger = 'policy' AND is_dry_run = ${policy.dryRun}) AS "chosenAt"
    FROM databases d JOIN indexes i ON i.database_id = d.id JOIN index_states s ON s.index_id = i.id,
      LATERAL (SELECT s.reclaimable_bytes - coalesce((s.figures ->> 'rebuilt_margin_bytes')::float8, 0) AS bytes) AS sure
    WHERE d.cluster_id = ${clusterId} AND d.is_watched AND i.dropped_at IS NULL AND NOT i.is_partitioned AND i.is_valid
      AND s.reclaimable_bytes > 0 AND sure.bytes > 0 AND sure.bytes >= ${policy.minGainBytes}::float8
      AND 100 * sure.bytes >= ${policy.minGainPercent}::float8 * s.size_bytes
    ORDER BY s.reclaimable_bytes DESC, i.id`;
}

/** When the policy's last rebuild was queued, if its checks found no disk guard. */
export async function readUnguardedAt(db: Queries, serverId: number): Promise<Date | null> {
  const [last] = await db.$queryRaw<{ at: Date | null }[]>`
    SELECT CASE WHEN (preview -> 'checks')::jsonb @> '[{"topic": "disk-guard"}]' THEN queued_at END AS at
    FROM operations WHERE server_id = ${serverId} AND trigger = 'policy' AND preview IS NOT NULL ORDER BY id DESC LIMIT 1`;
  return last?.at ?? null;
}

export interface PolicyTally {
  isBusy: boolean;
  /** This window's, apart from those that were refused. */
  startedCount: number;
  /** The end of this window's last one that went badly. */
  setbackAt: Date | null;
}

export async function readPolicyTally(
  db: Queries,
  serverId: number,
  isDryRun: boolean,
  opensAt: Date,
): Promise<PolicyTally> {
  const cluster = inClusterOf(serverId);
  const rows = await db.operation.findMany({
    where: { ...cluster, trigger: "policy", isDryRun, queuedAt: { gte: opensAt } },
    select: { status: true, finishedAt: true },
    orderBy: { id: "asc" },
  });
  return {
    isBusy: (await db.operation.count({ where: { ...cluster, ...UNFINISHED } })) > 0,
    startedCount: rows.filter(({ status }) => status !== "refused").length,
    setbackAt:
      rows.findLast(({ status }) => status !== "succeeded" && status !== "reported")?.finishedAt ?? null,
  };
}
