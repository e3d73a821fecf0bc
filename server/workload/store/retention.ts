import type { RetentionRules } from "../../platform/store/retention-rules.ts";
import { WINDOW_DAYS } from "./window.ts";

/** In each cluster: twice the default of `pg_stat_statements.max`. */
const MOST_STATEMENTS = 10_000;
/** For each statement and node: 41 days of hourly snapshots. */
const MOST_SAMPLES = 1000;

const SURPLUS_STATEMENTS = `SELECT id FROM (
  SELECT s.id, row_number() OVER (PARTITION BY d.cluster_id ORDER BY
    (SELECT sum(total_ms) FROM statement_days WHERE statement_id = s.id) DESC NULLS LAST, s.last_seen_at DESC) AS place
  FROM statements s JOIN databases d ON d.id = s.database_id) AS ranked WHERE place > ${MOST_STATEMENTS}`;

const SAMPLES_PER_BATCH = 50_000;

const expiredSamples = (cutoff: string): string => `SELECT row_id FROM (
  SELECT ctid AS row_id, at, row_number() OVER (PARTITION BY statement_id, server_id ORDER BY at DESC) AS place
  FROM statement_samples) AS ranked WHERE place > ${MOST_SAMPLES} OR at < ${cutoff} LIMIT ${SAMPLES_PER_BATCH}`;

export const WORKLOAD_RETENTION: RetentionRules = {
  statements: {
    part: "snapshots",
    rowsPerBatch: 200,
    deletes: ({ now, snapshots }) =>
      `r.last_seen_at < least(${snapshots}, ${now} - interval '${WINDOW_DAYS + 1} days') OR r.id IN (${SURPLUS_STATEMENTS})`,
  },
  statement_days: {
    part: "snapshots",
    deletes: ({ now }) => `r.day < ${now} - interval '${WINDOW_DAYS + 2} days'`,
  },
  statement_samples: {
    part: "snapshots",
    rowsPerBatch: SAMPLES_PER_BATCH,
    deletes: ({ snapshots }) => `r.ctid = ANY (ARRAY(${expiredSamples(snapshots)}))`,
  },
  statement_indexes: { part: "current", stays: "Its rows go with their statement or their index." },
  statement_readings: { part: "current", stays: "It has one row for each server." },
  database_advice: { part: "current", stays: "It has one row for each database." },
  proofs: { part: "events", deletes: ({ rollUps }) => `r.ended_at < ${rollUps}` },
  suggestions: { part: "events", deletes: ({ rollUps }) => `r.closed_at < ${rollUps}` },
};
