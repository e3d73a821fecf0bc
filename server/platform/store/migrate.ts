import type pg from "pg";
import { IDLE_TRANSACTION_SECONDS, withOwnConnection } from "./pool.ts";
import { limitSilence } from "./silent-sessions.ts";
import { newerStore, QUEUE_SCHEMA, readStoreVersion, type SqlClient, STORE_SCHEMA } from "./version.ts";

const quiet = (): void => undefined;

/** node-pg-migrate's own lock would not cover the queue's schema, which two first starts also race to create. */
export async function lockMigrations(client: SqlClient): Promise<void> {
  await client.query("SELECT pg_advisory_lock(hashtext('leafwatch migrations'))");
}

/** Until the connection ends. */
export async function holdOffMigrations(client: SqlClient): Promise<void> {
  await client.query("SELECT pg_advisory_lock_shared(hashtext('leafwatch migrations'))");
}

/** Applies all that are pending, in one transaction. */
async function applyMigrations(client: SqlClient, dir: string): Promise<void> {
  // Most starts have nothing to migrate, and need not wait for these libraries to load.
  const { runner } = await import("node-pg-migrate");
  await runner({
    dbClient: client as pg.ClientBase,
    dir,
    direction: "up",
    schema: STORE_SCHEMA,
    createSchema: true,
    migrationsTable: "migrations",
    singleTransaction: true,
    noLock: true,
    logger: { info: quiet, warn: quiet, error: quiet },
  });
}

/** Writes nothing to a store that is up to date, and refuses one that is ahead of this release. */
export async function migrate(pool: pg.Pool, dir: string): Promise<void> {
  async function isBehind(sql: SqlClient): Promise<boolean> {
    const { state } = await readStoreVersion(sql, dir);
    if (state === "newer") throw newerStore();
    return state !== "current";
  }
  if (!(await isBehind(pool))) return;
  await withOwnConnection(pool, async (client) => {
    await limitSilence(client, IDLE_TRANSACTION_SECONDS);
    await lockMigrations(client);
    if (!(await isBehind(client))) return;
    await applyMigrations(client, dir);
    const { Logger, runMigrations } = await import("graphile-worker");
    await runMigrations({ pgPool: pool, schema: QUEUE_SCHEMA, logger: new Logger(() => quiet) });
  });
}
