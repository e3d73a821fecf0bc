import { markDatabaseStale } from "../../catalog/store/database-totals.ts";
import type { Queries } from "../../platform/store/store.ts";
import {
  type Diagnosis,
  type FindingEvent,
  type FindingKind,
  type FindingSubject,
  PAGE_KINDS,
  type Severity,
} from "../model.ts";
import { FINDINGS_WITH_SUBJECT, IS_SUBJECT_DROPPED, SUBJECT_KIND } from "./findings.ts";

// How findings open and close. What users do to them is in triage.ts.

/** A finding's subject within its database. With neither id, it is the database itself. */
export interface SubjectIds {
  indexId: number | null;
  tableId: number | null;
}

/** A finding that has been raised at some time. */
export interface StoredFinding extends SubjectIds {
  id: number;
  subjectKind: FindingSubject["subjectKind"];
  isSubjectDropped: boolean;
  kind: FindingKind;
  isOpen: boolean;
  severity: Severity;
  observedAtMs: number;
  closedAtMs: number | null;
  /** Since when it has been raised without a break, while it waits to open. */
  waitingSinceMs: number | null;
}

export function readStoredFindings(db: Queries, databaseId: number): Promise<StoredFinding[]> {
  return db.$queryRaw`
    SELECT f.id, f.index_id AS "indexId", f.table_id AS "tableId", ${SUBJECT_KIND} AS "subjectKind",
      ${IS_SUBJECT_DROPPED} AS "isSubjectDropped", f.kind, f.is_open AS "isOpen", f.severity::text,
      1000 * date_part('epoch', f.observed_at) AS "observedAtMs",
      1000 * date_part('epoch', f.closed_at) AS "closedAtMs", 1000 * date_part('epoch', f.waiting_since) AS "waitingSinceMs"
    FROM ${FINDINGS_WITH_SUBJECT} WHERE f.database_id = ${databaseId}`;
}

export interface FindingNews {
  findingId: number;
  event: "opened" | "worsened" | "closed";
  /** Its verdict, or why it closed. */
  summary: string;
}

export interface Raising extends SubjectIds {
  /** Null if it is raised for the first time. */
  id: number | null;
  diagnosis: Diagnosis;
  observedAt: string;
  /** False while it waits to open. */
  isOpen: boolean;
  event: FindingEvent["kind"] | null;
}

/** Damage that comes back or gets worse is new, so its snooze or dismissal ends. */
const DAMAGE_KINDS: FindingKind[] = ["corrupt", "collation-changed", "damaged-table", "checksum-failures"];

export async function raiseFindings(
  tx: Queries,
  databaseId: number,
  raisings: Raising[],
  at: Date,
): Promise<FindingNews[]> {
  if (raisings.length === 0) return [];
  await markDatabaseStale(tx, databaseId);
  return tx.$queryRaw`
    WITH given AS (
      SELECT *, diagnosis ->> 'kind' AS kind, (diagnosis ->> 'severity')::severity AS severity,
        round((diagnosis ->> 'bytesAtStake')::numeric) AS bytes,
        (event = 'worsened' AND diagnosis ->> 'kind' = ANY (${DAMAGE_KINDS}::text[])) IS TRUE AS is_new_damage
      FROM json_to_recordset(${JSON.stringify(raisings)}::json)
        AS given (id int, "indexId" int, "tableId" int, diagnosis json, "observedAt" timestamptz, "isOpen" boolean, event text)
    ), inserted AS (
      INSERT INTO findings (database_id, index_id, table_id, kind, is_open, severity, worst_severity, bytes_at_stake, diagnosis,
        observed_at, opened_at, waiting_since)
      SELECT ${databaseId}, "indexId", "tableId", kind, "isOpen", severity, severity, bytes, diagnosis, "observedAt",
        CASE WHEN "isOpen" THEN ${at}::timestamptz END, CASE WHEN NOT "isOpen" THEN ${at}::timestamptz END
      FROM given WHERE id IS NULL
      RETURNING id, CASE WHEN is_open THEN 'opened' END AS event, diagnosis
    ), waiting AS (
      UPDATE findings f SET waiting_since = coalesce(f.waiting_since, ${at}), severity = given.severity,
        bytes_at_stake = bytes, diagnosis = given.diagnosis, observed_at = "observedAt"
      FROM given WHERE f.id = given.id AND NOT "isOpen"
    ), updated AS (
      UPDATE findings f SET is_open = true, severity = given.severity, bytes_at_stake = bytes, diagnosis = given.diagnosis,
        worst_severity = least(given.severity, CASE WHEN f.is_open THEN f.worst_severity END),
        is_dismissed = f.is_dismissed AND NOT is_new_damage, snoozed_until = CASE WHEN NOT is_new_damage THEN f.snoozed_until END,
        observed_at = "observedAt", opened_at = CASE WHEN f.is_open THEN f.opened_at ELSE ${at} END, closed_at = NULL, waiting_since = NULL
      FROM given WHERE f.id = given.id AND "isOpen"
      RETURNING f.id, event, f.diagnosis
    ), events AS (
      INSERT INTO finding_events (finding_id, at, kind, detail)
      SELECT f.id, ${at}, event, diagnosis ->> 'summary' FROM (TABLE inserted UNION ALL TABLE updated) AS f WHERE event IS NOT NULL
      RETURNING finding_id AS "findingId", kind AS event, detail AS summary
    )
    SELECT * FROM events WHERE event <> 'eased'`;
}

export type Ending = StoredFinding & { reason: string };

/** Closes those that are open, and ends the wait of those that have not opened yet. */
export async function endFindings(
  tx: Queries,
  databaseId: number,
  endings: Ending[],
  at: Date,
): Promise<FindingNews[]> {
  const given = endings.flatMap(({ id, isOpen, waitingSinceMs, reason }) =>
    isOpen || waitingSinceMs !== null ? { id, isOpen, reason } : [],
  );
  if (given.length === 0) return [];
  await markDatabaseStale(tx, databaseId);
  return tx.$queryRaw`
    WITH given AS (SELECT * FROM json_to_recordset(${JSON.stringify(given)}::json) AS given (id int, "isOpen" boolean, reason text)),
    ended AS (
      UPDATE findings f SET is_open = false, waiting_since = NULL, closed_at = CASE WHEN "isOpen" THEN ${at} ELSE f.closed_at END,
        is_dismissed = f.is_dismissed AND f.kind <> ALL (${DAMAGE_KINDS}::text[]),
        snoozed_until = CASE WHEN f.kind <> ALL (${DAMAGE_KINDS}::text[]) THEN f.snoozed_until END
      FROM given WHERE f.id = given.id
    )
    INSERT INTO finding_events (finding_id, at, kind, detail) SELECT id, ${at}, 'closed', reason FROM given WHERE "isOpen"
    RETURNING finding_id AS "findingId", kind AS event, detail AS summary`;
}

/** The other indexes of an index's table that have a finding about their pages. A partitioned one stands for its partitions. */
export async function neighboursWithFindings(db: Queries, indexId: number): Promise<number[]> {
  const rows = await db.$queryRaw<{ id: number }[]>`
    SELECT DISTINCT CASE WHEN own.parent_id = ${indexId} THEN coalesce(other.parent_id, other.id) ELSE other.id END AS id
    FROM indexes own
    JOIN indexes other USING (table_id)
    JOIN findings f ON f.index_id = other.id
    WHERE ${indexId} IN (own.id, own.parent_id) AND other.id <> own.id AND other.dropped_at IS NULL
      AND (f.is_open OR f.waiting_since IS NOT NULL) AND f.kind = ANY (${PAGE_KINDS}::text[])`;
  return rows.map(({ id }) => id);
}
