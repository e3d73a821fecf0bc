import { fromJson, toJson } from "../../platform/store/columns.ts";
import { IDLE_TRANSACTION_SECONDS, withOwnConnection } from "../../platform/store/pool.ts";
import { limitSilence } from "../../platform/store/silent-sessions.ts";
import type { Queries, Store } from "../../platform/store/store.ts";
import { DEFAULT_RETENTION, type Pruning, type Retention } from "../model.ts";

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
