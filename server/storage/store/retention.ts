import type { Features } from "../../platform/feature.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import { fromJson, toIso, toJson } from "../../platform/store/columns.ts";
import { STORE_PARTS } from "../../platform/store/model.ts";
import { IDLE_TRANSACTION_SECONDS, withOwnConnection } from "../../platform/store/pool.ts";
import type { Cutoffs, RetentionRules } from "../../platform/store/retention-rules.ts";
import { limitSilence } from "../../platform/store/silent-sessions.ts";
import type { Queries, Store } from "../../platform/store/store.ts";
import { DEFAULT_RETENTION, type PartSize, type Pruning, type Retention } from "../model.ts";

const RETENTION = "retention";
const PRUNING = "pruning";
const KEEP_ALIVE_MS = 5000;

export interface PruningState extends Pruning {
  /** Every day before this has its roll-ups. */
  rolledUpUntil: string | null;
  /** What the last finished round went by. */
  retention: Retention | null;
}

export async function readRetention(db: Queries): Promise<Retention> {
  const row = await db.switch.findUnique({ where: { name: RETENTION } });
  return { ...DEFAULT_RETENTION, ...fromJson<object>(row?.value ?? {}) };
}

export async function saveRetention(tx: Queries, retention: Retention): Promise<void> {
  const value = toJson(retention);
  await tx.switch.upsert({
    where: { name: RETENTION },
    create: { name: RETENTION, value },
    update: { value },
  });
}

export async function readPruningState(db: Queries): Promise<PruningState> {
  const row = await db.switch.findUnique({ where: { name: PRUNING } });
  const never = { finishedAt: null, failedAt: null, error: null, rolledUpUntil: null, retention: null };
  return { ...never, ...fromJson<object>(row?.value ?? {}) };
}

export async function readPruning(db: Queries): Promise<Pruning> {
  const { finishedAt, failedAt, error } = await readPruningState(db);
  return { finishedAt, failedAt, error };
}

export async function savePruningState(db: Queries, change: Partial<PruningState>): Promise<void> {
  await db.$executeRaw`INSERT INTO switches AS old VALUES (${PRUNING}, ${JSON.stringify(change)}::jsonb)
    ON CONFLICT (name) DO UPDATE SET value = old.value || excluded.value`;
}

/**
 * Does nothing while another process prunes. The lock ends with its connection, so a crash or a long silence frees
 * it. `work` is then told to stop.
 */
export function asOnlyPruner({ pool }: Store, work: (lockLost: AbortSignal) => Promise<void>): Promise<void> {
  return withOwnConnection(pool, async (client) => {
    await limitSilence(client, IDLE_TRANSACTION_SECONDS);
    const { rows } = await client.query(
      "SELECT pg_try_advisory_lock(hashtext('leafwatch pruning')) AS taken",
    );
    if (!rows[0].taken) return;
    const lost = new AbortController();
    const keepAlive = setInterval(() => client.query("SELECT").catch(() => lost.abort()), KEEP_ALIVE_MS);
    try {
      await work(lost.signal);
    } finally {
      clearInterval(keepAlive);
      await client.query("SELECT pg_advisory_unlock_all()").catch(() => undefined);
    }
  });
}

export interface TableSize extends Omit<PartSize, "part"> {
  table: string;
}

/** A table's partitions count towards it. A crash resets `n_live_tup`, and only ANALYZE moves `reltuples`. */
export function readTableSizes(db: Queries): Promise<TableSize[]> {
  return db.$queryRaw`
    SELECT coalesce(parent.relname, c.relname)::text AS table,
      coalesce(sum(pg_total_relation_size(c.oid)), 0)::float8 AS "sizeBytes",
      sum(greatest(pg_stat_get_live_tuples(c.oid), c.reltuples::bigint))::float8 AS "rowCount"
    FROM pg_class c LEFT JOIN pg_inherits ON inhrelid = c.oid LEFT JOIN pg_class parent ON parent.oid = inhparent
    WHERE c.relkind = 'r' AND c.relnamespace = current_schema()::regnamespace GROUP BY 1`;
}

export async function readPartSizes(db: Queries, rules: RetentionRules): Promise<PartSize[]> {
  const tables = await readTableSizes(db);
  return STORE_PARTS.map((part) => {
    const own = tables.filter(({ table }) => rules[table]?.part === part);
    const sum = (figure: "sizeBytes" | "rowCount"): number =>
      own.reduce((total, one) => total + one[figure], 0);
    return { part, sizeBytes: sum("sizeBytes"), rowCount: sum("rowCount") };
  });
}

/** Every snapshot leaves a mark in the fleet's totals, which unlike measurements are in order of time. */
export async function readSnapshotsSince(db: Queries): Promise<string | null> {
  const oldest = await db.fleetTotal.findFirst({ orderBy: { at: "asc" } });
  return toIso(oldest?.beganAt ?? null);
}

export function cutoffsAt(now: Date, { rawDays, rollUpDays }: Retention): Cutoffs {
  const ago = (days: number): Date => new Date(now.getTime() - days * DAY_MS);
  return { now, snapshots: ago(rawDays), rollUps: ago(rollUpDays) };
}

/** In reverse order of features, so that rows are deleted before those that they refer to. */
export function retentionRules(features: Features): RetentionRules {
  return Object.assign({}, ...features.toReversed().map(({ retention }) => retention));
}
