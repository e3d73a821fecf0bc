import { readPause, savePause } from "../../../maintenance/store/settings.ts";
import { describeError, isProblem, Problem } from "../../../platform/model/problem.ts";
import { storeProblem } from "../../../platform/store/failures.ts";
import { type StoreHome, withStoreAsFound } from "../../../platform/store/home.ts";
import { lockMigrations, migrate } from "../../../platform/store/migrate.ts";
import { requireOnlyUser, withOwnConnection } from "../../../platform/store/pool.ts";
import type { Queries } from "../../../platform/store/store.ts";
import { MIGRATIONS_DIR, schemaStateOf } from "../../../platform/store/version.ts";
import { requeueActiveRuns } from "../../../runs/store/queue.ts";
import { ArchiveReader, newerBackup } from "./archive.ts";
import { carryOutKeyPlan, type KeyChoice, type KeyPlan, planKey } from "./backup-key.ts";
import { prepareForCopy } from "./catalog.ts";
import { analyzeStore, loadRows, requireEmpty, shapeSchema } from "./load.ts";
import type { Manifest } from "./manifest.ts";

export interface RestoreOptions extends KeyChoice {
  signal: AbortSignal;
  /** A lasting line, such as that a cluster is being made. */
  onNote(line: string): void;
  /** A table's name, or what else is being worked on. */
  onStep(step: string): void;
  migrationsDir?: string;
}

export interface Restored {
  manifest: Manifest;
  rowCount: number;
  keyAction: KeyPlan["action"];
  /** Maintenance was paused, since it could have started by itself. */
  hasPaused: boolean;
}

export function requireKnownRelease({ migrations }: Manifest, migrationsDir = MIGRATIONS_DIR): void {
  if (schemaStateOf({ migrations, queueRevision: 0 }, migrationsDir) === "newer") throw newerBackup();
}

function notRestored(error: unknown): Problem {
  if (isProblem(error)) return error;
  const known = storeProblem(error);
  return new Problem(
    "unavailable",
    known?.message ?? `The backup could not be loaded: ${describeError(error)}.`,
    {
      fix: `Nothing was restored. ${known ? "Fix that, and restore again." : "Test the file with `leafwatch restore --check`."}`,
      cause: error,
    },
  );
}

/** The store that was backed up may still be in use, and two must not rebuild the same indexes. */
async function pauseIfArmed(db: Queries): Promise<boolean> {
  const [{ isArmed }] = await db.$queryRaw<[{ isArmed: boolean }]>`
    SELECT EXISTS (SELECT FROM maintenance_settings WHERE settings @> '{"enabled": true, "policy": {"dryRun": false}}')
      OR EXISTS (SELECT FROM operations WHERE status = 'queued') AS "isArmed"`;
  if (!isArmed || (await readPause(db)).paused) return false;
  await savePause(db, { paused: true, actor: "leafwatch restore", at: new Date().toISOString() });
  return true;
}

/** All or nothing, into a store that is empty. The store is not even made if the key is wrong. */
export async function restoreStore(
  home: StoreHome,
  source: AsyncIterable<Buffer>,
  options: RestoreOptions,
): Promise<Restored> {
  const { signal, onNote, onStep, migrationsDir = MIGRATIONS_DIR } = options;
  const archive = new ArchiveReader(source);
  const manifest = await archive.manifest();
  requireKnownRelease(manifest, migrationsDir);
  const plan = planKey(home, manifest, options);

  return withStoreAsFound(home, onNote, async ({ store }) => {
    await requireOnlyUser(store.pool);
    const rowCount = await withOwnConnection(
      store.pool,
      async (tx) => {
        await prepareForCopy(tx);
        await lockMigrations(tx);
        await tx.query("BEGIN");
        await requireEmpty(tx);
        await shapeSchema(tx, manifest, migrationsDir);
        const loadedCount = await loadRows(tx, archive, manifest, onStep);
        await carryOutKeyPlan(tx, home, plan);
        onStep("statistics");
        await analyzeStore(tx);
        await tx.query("COMMIT");
        return loadedCount;
      },
      signal,
    ).catch((error: unknown) => Promise.reject(notRestored(error)));
    onStep("upgrade");
    await migrate(store.pool, migrationsDir);
    await requeueActiveRuns(store.db);
    return { manifest, rowCount, keyAction: plan.action, hasPaused: await pauseIfArmed(store.db) };
  });
}
