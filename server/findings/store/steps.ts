import { markIndexesStale } from "../../catalog/store/database-totals.ts";
import type { Queries } from "../../platform/store/store.ts";
import {
  type Diagnosis,
  type FindingEvent,
  type FindingKind,
  PAGE_KINDS,
  type Severity,
} from "../model/finding.ts";

// How findings open and close. What users do to them is in findings.ts.

export interface StoredStanding {
  id: number;
  indexId: number;
  kind: FindingKind;
  isOpen: boolean;
  severity: Severity;
  observedAtMs: number;
  closedAtMs: number | null;
  waitingSinceMs: number | null;
}

export function readStandings(db: Queries, databaseId: number): Promise<StoredStanding[]> {
  return db.$queryRaw`
    SELECT f.id, f.index_id AS "indexId", f.kind, f.is_open AS "isOpen", f.severity::text,
      1000 * date_part('epoch', f.observed_at) AS "observedAtMs",
      1000 * date_part('epoch', f.closed_at) AS "closedAtMs", 1000 * date_part('epoch', f.waiting_since) AS "waitingSinceMs"
    FROM findings f JOIN indexes i ON i.id = f.index_id WHERE i.database_id = ${databaseId}`;
}

export interface Raising {
  indexId: number;
  diagnosis: Diagnosis;
  observedAt: string;
  /** False while it waits to open. */
  isOpen: boolean;
  event: FindingEvent["kind"] | null;
}

export async function raiseFindings(tx: Queries, raisings: Raising[], at: Date): Promise<void> {
  if (raisings.length === 0) return;
  // Rows that exist are updated, since an INSERT that conflicts would use up an id in every run.
  await tx.$executeRaw`
    WITH given AS (
      SELECT *, diagnosis ->> 'kind' AS kind, (diagnosis ->> 'severity')::severity AS severity,
        round((diagnosis ->> 'bytesAtStake')::numeric) AS bytes
      FROM json_to_recordset(${JSON.stringify(raisings)}::json)
        AS given ("indexId" int, diagnosis json, "observedAt" timestamptz, "isOpen" boolean, event text)
    ), inserted AS (
      INSERT INTO findings (index_id, kind, is_open, severity, worst_severity, bytes_at_stake, diagnosis, observed_at, opened_at, waiting_since)
      SELECT "indexId", kind, "isOpen", severity, severity, bytes, diagnosis, "observedAt",
        CASE WHEN "isOpen" THEN ${at}::timestamptz END, CASE WHEN NOT "isOpen" THEN ${at}::timestamptz END
      FROM given WHERE NOT EXISTS (SELECT FROM findings f WHERE (f.index_id, f.kind) = ("indexId", given.kind))
      RETURNING id, CASE WHEN is_open THEN 'opened' END AS event, diagnosis
    ), waiting AS (
      UPDATE findings f SET waiting_since = coalesce(f.waiting_since, ${at}), severity = given.severity,
        bytes_at_stake = bytes, diagnosis = given.diagnosis, observed_at = "observedAt"
      FROM given WHERE (f.index_id, f.kind) = ("indexId", given.kind) AND NOT "isOpen"
    ), updated AS (
      UPDATE findings f SET is_open = true, severity = given.severity, bytes_at_stake = bytes, diagnosis = given.diagnosis,
        worst_severity = least(given.severity, CASE WHEN f.is_open THEN f.worst_severity END),
        observed_at = "observedAt", opened_at = CASE WHEN f.is_open THEN f.opened_at ELSE ${at} END, closed_at = NULL, waiting_since = NULL
      FROM given WHERE (f.index_id, f.kind) = ("indexId", given.kind) AND "isOpen"
      RETURNING f.id, event, f.diagnosis
    )
    INSERT INTO finding_events (finding_id, at, kind, detail)
    SELECT f.id, ${at}, event, diagnosis ->> 'summary' FROM (TABLE inserted UNION ALL TABLE updated) AS f WHERE event IS NOT NULL`;
  await markIndexesStale(
    tx,
    raisings.map(({ indexId }) => indexId),
  );
}

export async function closeFindings(
  tx: Queries,
  closings: { id: number; indexId: number; reason: string }[],
  at: Date,
): Promise<void> {
  if (closings.length === 0) return;
  await tx.$executeRaw`
    WITH given AS (SELECT * FROM json_to_recordset(${JSON.stringify(closings)}::json) AS given (id int, reason text)),
    closed AS (UPDATE findings SET is_open = false, closed_at = ${at} WHERE id IN (SELECT id FROM given))
    INSERT INTO finding_events (finding_id, at, kind, detail) SELECT id, ${at}, 'closed', reason FROM given`;
  await markIndexesStale(
    tx,
    closings.map(({ indexId }) => indexId),
  );
}

export async function endWaits(tx: Queries, ids: number[]): Promise<void> {
  if (ids.length === 0) return;
  await tx.$executeRaw`UPDATE findings SET waiting_since = NULL WHERE id = ANY (${ids}::int[])`;
}

/** The other indexes of an index's table that have a finding about their pages. A partitioned one stands for its partitions. */
export async function neighboursWithFindings(db: Queries, indexId: number): Promise<number[]> {
  const rows = await db.$queryRaw<{ id: number }[]>`
    SELECT DISTINCT CASE WHEN own.parent_id = ${indexId} THEN coalesce(other.parent_id, other.id) ELSE other.id END AS id
    FROM indexes own
    JOIN indexes other USING (database_id, table_schema, table_name)
    JOIN findings f ON f.index_id = other.id
    WHERE ${indexId} IN (own.id, own.parent_id) AND other.id <> own.id AND other.dropped_at IS NULL
      AND (f.is_open OR f.waiting_since IS NOT NULL) AND f.kind = ANY (${PAGE_KINDS}::text[])`;
  return rows.map(({ id }) => id);
}
