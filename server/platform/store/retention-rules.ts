import { IS_FAILED_ALERT } from "../../alerts/store/deliveries.ts";
import type { StorePart } from "../../model/storage-api.ts";
import type { Retention } from "../../storage/model.ts";
import { DAY_MS } from "../model/time.ts";
import * as Prisma from "./prisma.ts";
import type { Queries } from "./store.ts";

const { raw, sql } = Prisma;

const ALERT_DAYS = 90;
const ROWS_PER_BATCH = 5000;

/** What is older than these has had its time. */
export interface Cutoffs {
  now: Date;
  snapshots: Date;
  rollUps: Date;
  alerts: Date;
}

export function cutoffsAt(now: Date, { rawDays, rollUpDays }: Retention): Cutoffs {
  const ago = (days: number): Date => new Date(now.getTime() - days * DAY_MS);
  return { now, snapshots: ago(rawDays), rollUps: ago(rollUpDays), alerts: ago(ALERT_DAYS) };
}

type Rule = { part: StorePart } & (
  | { dropsPartitionsBefore: "snapshots" | "rollUps" }
  /** A condition on a row `r`. */
  | { deletes: (cutoffs: Cutoffs) => Prisma.Sql; rowsPerBatch?: number }
  /** Why nothing needs to be deleted by age. */
  | { stays: string }
);

const FOLLOWS_INDEX = "It has a fixed number of rows for each index, which go with the index.";
const USERS_OWN = "Users add and remove its rows.";

/** Staleness, alerts and the server's page read these, however old they are. */
const LAST_RUNS = sql`SELECT last.id FROM servers v, (VALUES ('{succeeded,partial}'::run_status[]), ('{failed}')) AS ends (statuses),
  LATERAL (SELECT id FROM runs WHERE server_id = v.id AND kind = 'snapshot' AND index_id IS NULL AND status = ANY (statuses)
    ORDER BY id DESC LIMIT 1) AS last`;

/** One for every table, in the order in which they are applied. A test fails for a table without one. */
export const RETENTION_RULES: Record<string, Rule> = {
  measurements: { part: "snapshots", dropsPartitionsBefore: "snapshots" },
  horizons: { part: "snapshots", dropsPartitionsBefore: "snapshots" },
  cluster_totals: { part: "snapshots", dropsPartitionsBefore: "snapshots" },
  fleet_totals: { part: "snapshots", dropsPartitionsBefore: "snapshots" },
  caveats: { part: "snapshots", stays: "It has one row for each wording." },

  daily_measurements: { part: "roll-ups", dropsPartitionsBefore: "rollUps" },
  daily_horizons: { part: "roll-ups", dropsPartitionsBefore: "rollUps" },
  daily_cluster_totals: { part: "roll-ups", dropsPartitionsBefore: "rollUps" },
  daily_fleet_totals: { part: "roll-ups", dropsPartitionsBefore: "rollUps" },

  timing_pairs: { part: "events", dropsPartitionsBefore: "rollUps" },
  range_probes: { part: "events", deletes: ({ rollUps }) => sql`r.measured_at < ${rollUps}` },
  // Findings and policies ask when an index was last rebuilt.
  index_events: {
    part: "events",
    deletes: ({ rollUps }) => sql`r.at < ${rollUps} AND (r.kind <> 'rebuilt'
      OR EXISTS (SELECT FROM index_events WHERE index_id = r.index_id AND kind = 'rebuilt' AND at > r.at))`,
  },
  finding_events: { part: "events", deletes: ({ rollUps }) => sql`r.at < ${rollUps}` },

  index_layouts: { part: "page-maps", stays: FOLLOWS_INDEX },
  past_layouts: {
    part: "page-maps",
    deletes: ({ snapshots, rollUps }) =>
      sql`r.measured_at < ${rollUps} OR r.index_id IN (SELECT id FROM indexes WHERE dropped_at < ${snapshots})`,
  },

  runs: {
    part: "runs",
    deletes: ({ snapshots }) => sql`r.finished_at < ${snapshots} AND r.id NOT IN (${LAST_RUNS})`,
  },
  run_skips: { part: "runs", stays: "Its rows go with their run." },
  run_visits: { part: "runs", stays: "Its rows go when their run ends." },

  alerts: { part: "alerts", deletes: ({ alerts }) => sql`r.at < ${alerts}` },
  // An undelivered message waits for a person. The later ones about its topics stay too, to show that it is outdated.
  alert_deliveries: {
    part: "alerts",
    deletes: ({ alerts }) => sql`r.give_up_at < ${alerts} AND r.status <> 'pending' AND NOT EXISTS (
      SELECT FROM alert_deliveries WHERE ${IS_FAILED_ALERT} AND channel_id = r.channel_id
        AND (id = r.id OR id < r.id AND topics && r.topics))`,
  },
  announcements: {
    part: "alerts",
    deletes: ({ alerts }) => sql`r.changed_at < ${alerts} AND NOT (r.is_open OR r.is_owed OR r.is_heard)`,
  },
  alert_silences: { part: "alerts", deletes: ({ alerts }) => sql`r.until < ${alerts}` },

  // One that took effect counts towards what has been given back, and one with an intent still needs cleaning up.
  operations: {
    part: "records",
    deletes: ({ rollUps }) =>
      sql`r.finished_at < ${rollUps} AND r.reclaimed_bytes IS NULL AND r.intent IS NULL`,
  },
  audit_entries: { part: "records", stays: "It is evidence, which no setting may erase." },
  lab_runs: { part: "records", stays: USERS_OWN },
  lab_cells: { part: "records", stays: "Its rows go with their lab run." },

  indexes: {
    part: "current",
    deletes: ({ rollUps }) =>
      sql`r.dropped_at < ${rollUps} AND NOT EXISTS (SELECT FROM operations WHERE index_id = r.id)`,
    // Each cascades through every partition.
    rowsPerBatch: 100,
  },
  databases: {
    part: "current",
    deletes: ({ rollUps }) =>
      sql`r.dropped_at < ${rollUps} AND NOT EXISTS (SELECT FROM indexes WHERE database_id = r.id)`,
    rowsPerBatch: 100,
  },
  index_states: { part: "current", stays: FOLLOWS_INDEX },
  index_checks: { part: "current", stays: FOLLOWS_INDEX },
  index_usage: { part: "current", stays: FOLLOWS_INDEX },
  unfinished_scans: { part: "current", stays: FOLLOWS_INDEX },
  findings: { part: "current", stays: FOLLOWS_INDEX },
  forecast_watches: { part: "current", stays: FOLLOWS_INDEX },
  node_readings: { part: "current", stays: "It has one row for each database of each server." },
  database_totals: { part: "current", stays: "It has one row for each database." },
  stale_totals: { part: "current", stays: "It is emptied every minute." },
  clusters: { part: "current", stays: "A row goes with its last server." },
  servers: { part: "current", stays: USERS_OWN },
  maintenance_settings: { part: "current", stays: "It has one row for each server." },
  alert_channels: { part: "current", stays: USERS_OWN },
  users: { part: "current", stays: USERS_OWN },
  accounts: { part: "current", stays: "Its rows go with their user." },
  api_tokens: { part: "current", stays: USERS_OWN },
  sessions: { part: "current", deletes: ({ now }) => sql`r.expires_at < ${now}` },
  verifications: { part: "current", deletes: ({ now }) => sql`r.expires_at < ${now}` },
  sign_in_attempts: { part: "current", deletes: ({ now }) => sql`r.resets_at < ${now}` },
  workers: { part: "current", stays: "The living remove the dead." },
  switches: { part: "current", stays: "It has one row for each setting." },
  tallies: { part: "current", stays: "It has one row for each counter." },
  migrations: { part: "current", stays: "It has one row for each migration." },
};

/** In small transactions, passing over rows that are in use. */
export async function deleteExpiredRows(db: Queries, cutoffs: Cutoffs, signal: AbortSignal): Promise<number> {
  let total = 0;
  for (const [table, rule] of Object.entries(RETENTION_RULES)) {
    if (!("deletes" in rule)) continue;
    const limit = rule.rowsPerBatch ?? ROWS_PER_BATCH;
    for (let count = limit; count === limit; total += count) {
      signal.throwIfAborted();
      count = await db.$executeRaw`DELETE FROM ${raw(table)} WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM ${raw(table)} r WHERE ${rule.deletes(cutoffs)} LIMIT ${limit} FOR UPDATE OF r SKIP LOCKED))`;
    }
  }
  return total;
}
