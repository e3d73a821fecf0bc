import type { Budget } from "../../clusters/model.ts";
import type { FindingKind, Severity } from "../../findings/model.ts";
import { FINDINGS_WITH_SUBJECT, MOST_AT_STAKE_FIRST, SUBJECT_NAMES } from "../../findings/store/findings.ts";
import type { Schedule } from "../../platform/model/schedule.ts";
import { fromJson, LATEST_TIME, toNullableJson } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { DEFAULT_THRESHOLDS, type ThresholdOverrides } from "../../thresholds/model.ts";
import type { AlertSubject } from "../model/alert.ts";

// What alerts are raised from, and what has been alerted already.

export interface AlertedFinding extends Pick<AlertSubject, "indexId" | "database" | "schema" | "name"> {
  findingId: number;
  kind: FindingKind;
  severity: Severity;
  /** Since it last opened. */
  worstSeverity: Severity;
  /** Snoozed or dismissed. */
  isSetAside: boolean;
}

/** With the most at stake first. */
export function readAlertedFindings(db: Queries, findingIds: number[]): Promise<AlertedFinding[]> {
  return db.$queryRaw`
    SELECT ${SUBJECT_NAMES}, f.id AS "findingId", f.kind, f.severity::text, f.worst_severity::text AS "worstSeverity",
      (f.is_dismissed OR f.snoozed_until > now()) IS TRUE AS "isSetAside"
    FROM ${FINDINGS_WITH_SUBJECT} WHERE f.id = ANY (${findingIds}::int[])
    ORDER BY ${MOST_AT_STAKE_FIRST}`;
}

/** A server's open alert. */
export interface ServerAlert {
  kind: "server-unreachable" | "server-stale" | "server-unchecked";
  since: string;
  detail: string;
  /** For `server-unreachable`: it did answer, with an error. */
  wasRefused?: true;
  /** For `server-unchecked`: the blind spots that were told. */
  blindSpotKeys?: string[];
}

export async function readServerAlert(db: Queries, id: number): Promise<ServerAlert | null> {
  return fromJson(
    (await db.server.findUnique({ where: { id }, select: { trouble: true } }))?.trouble ?? null,
  );
}

export async function saveServerAlert(tx: Queries, id: number, trouble: ServerAlert | null): Promise<void> {
  const data = { trouble: toNullableJson(trouble), expectedSince: trouble ? undefined : new Date() };
  await tx.server.updateMany({ where: { id }, data });
}

export interface SnapshotState {
  id: number;
  name: string;
  schedule: Schedule;
  budget: Budget;
  expectedSince: Date;
  trouble: ServerAlert | null;
  /** The end of its last whole snapshot that did not fail. */
  snapshotAt: Date | null;
  runningSince: Date | null;
  /** Of its last run. */
  error: string | null;
}

/** Of the servers that are not paused, or of one of them. */
export function readSnapshotStates(db: Queries, serverId: number | null = null): Promise<SnapshotState[]> {
  const snapshots = Prisma.sql`FROM runs WHERE server_id = v.id AND kind = 'snapshot' AND index_id IS NULL`;
  return db.$queryRaw`
    SELECT v.id, v.name, v.schedule, v.budget, v.expected_since AS "expectedSince", v.trouble,
      (SELECT finished_at ${snapshots} AND status IN ('succeeded', 'partial') AND finished_at <= ${LATEST_TIME} ORDER BY id DESC LIMIT 1) AS "snapshotAt",
      (SELECT error ${snapshots} AND finished_at IS NOT NULL ORDER BY id DESC LIMIT 1) AS error,
      (SELECT min(started_at) FROM runs WHERE server_id = v.id AND status = 'running' AND NOT cancel_requested
        AND started_at <= ${LATEST_TIME}) AS "runningSince"
    FROM servers v WHERE NOT v.paused AND v.id = coalesce(${serverId}::int, v.id)`;
}

export interface ForecastCandidate {
  indexId: number;
  database: string;
  schema: string;
  name: string;
  serverId: number;
  measuredAt: Date;
  unchangedAt: Date | null;
  overrides: ThresholdOverrides;
}

/**
 * Indexes that were measured since their forecast was last looked at, by a run that has ended. One under half
 * the bloat threshold in size cannot cross it soon, and is read only to clear an earlier alert's mark. One that
 * has a bloat finding needs no forecast.
 */
export function readForecastCandidates(db: Queries): Promise<ForecastCandidate[]> {
  return db.$queryRaw`
    SELECT i.id AS "indexId", d.name AS database, i.schema_name AS schema, i.name,
      v.id AS "serverId", s.measured_at AS "measuredAt", s.unchanged_at AS "unchangedAt", overrides
    FROM index_states s JOIN indexes i ON i.id = s.index_id JOIN databases d ON d.id = i.database_id
    JOIN clusters c ON c.id = d.cluster_id JOIN servers v ON v.cluster_id = c.id AND v.is_scanned
    LEFT JOIN indexes p ON p.id = i.parent_id LEFT JOIN forecast_watches w ON w.index_id = i.id,
    LATERAL (SELECT coalesce(c.thresholds, '{}') || coalesce(p.thresholds, '{}') || coalesce(i.thresholds, '{}') AS overrides) AS laid
    WHERE d.is_watched AND i.dropped_at IS NULL AND NOT i.is_partitioned AND s.reclaimable_bytes IS NOT NULL
      AND s.measured_at IS DISTINCT FROM w.measured_at
      AND (w.is_raised
        OR 2 * s.size_bytes >= coalesce((overrides ->> 'bloatBytes')::bigint, ${DEFAULT_THRESHOLDS.bloatBytes}))
      AND NOT EXISTS (SELECT FROM runs WHERE server_id = v.id AND status = 'running' AND NOT cancel_requested
        AND started_at <= s.measured_at)
      AND NOT EXISTS (SELECT FROM findings WHERE index_id = i.id AND kind = 'bloat'
        AND (is_open OR is_dismissed OR snoozed_until > now()))
    ORDER BY s.size_bytes DESC`;
}

/** One process at a time decides which of a server's forecasts are news. Gives those of the indexes that have been raised. */
export async function lockForecastWatches(
  tx: Queries,
  serverId: number,
  indexIds: number[],
): Promise<Set<number>> {
  await tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtext('leafwatch forecast alerts'), ${serverId}::int)`;
  const rows = await tx.$queryRaw<{ id: number }[]>`
    SELECT index_id AS id FROM forecast_watches WHERE is_raised AND index_id = ANY (${indexIds}::int[])`;
  return new Set(rows.map(({ id }) => id));
}

export async function saveForecastWatches(
  tx: Queries,
  watches: { indexId: number; measuredAt: Date; isRaised: boolean }[],
): Promise<void> {
  await tx.$executeRaw`
    INSERT INTO forecast_watches (index_id, measured_at, is_raised)
    SELECT given.* FROM json_to_recordset(${JSON.stringify(watches)}::json)
      AS given ("indexId" int, "measuredAt" timestamptz, "isRaised" boolean)
    JOIN indexes ON id = "indexId"
    ON CONFLICT (index_id) DO UPDATE SET measured_at = excluded.measured_at, is_raised = excluded.is_raised`;
}

export async function resetForecastWatches(tx: Queries): Promise<void> {
  await tx.forecastWatch.updateMany({ data: { measuredAt: null } });
}
