import type pg from "pg";
import { formatCounted } from "../../format/quantities.ts";
import { prepareDataDir } from "../../local-postgres/data-folder.ts";
import { Problem } from "../../model/problem.ts";
import { withOwnConnection } from "../pool.ts";
import { DEAD_AFTER_SECONDS, limitSilence } from "../silent-sessions.ts";
import type { SqlClient } from "../version.ts";
import { keyPath, loadKeyFile, promoteKey, readKeyFile, spareKeyFiles } from "./key-file.ts";
import { countSecrets, type Secrets } from "./sealed.ts";
import { createVault, keyIdOf, type Vault } from "./vault.ts";

export interface KeySettings {
  dataDir: string;
  /** Null means the key file in the data folder. */
  secretKey: string | null;
}

export interface KeyStatus {
  /** "LEAFWATCH_SECRET_KEY", or the key file's path. */
  source: string;
  /** Null if there is no key file yet. */
  keyId: string | null;
  secrets: Secrets;
  /** Null if the key opens the secrets, or none is stored. */
  problem: Problem | null;
}

export function keySourceName({ dataDir, secretKey }: KeySettings): string {
  return secretKey ? "LEAFWATCH_SECRET_KEY" : keyPath(dataDir);
}

export function presentKey({ dataDir, secretKey }: KeySettings): string | null {
  return secretKey ?? readKeyFile(keyPath(dataDir));
}

export function opensSecrets(keyId: string | null, { keyIds }: Secrets): boolean {
  return keyIds.length === 0 || keyIds.some((one) => one === keyId);
}

/** Such as "3 secrets encrypted with the key Ab12Cd34, but LEAFWATCH_SECRET_KEY holds the key Ef56Gh78". */
export function describeMismatch(settings: KeySettings, keyId: string | null, secrets: Secrets): string {
  const found = keyId
    ? `${keySourceName(settings)} holds the key ${keyId}`
    : `LEAFWATCH_SECRET_KEY is not set and there is no ${keyPath(settings.dataDir)}`;
  return `${formatCounted(secrets.count, "secret")} encrypted with the key ${secrets.keyIds.join(" or ")}, but ${found}`;
}

function wrongKey(settings: KeySettings, keyId: string | null, secrets: Secrets): Problem {
  const retired = spareKeyFiles(settings.dataDir, "old").get(secrets.keyIds[0] ?? "");
  const remedy = retired
    ? `That key was retired, so check that this is the store that you mean. If it is, set LEAFWATCH_SECRET_KEY to what ${retired} holds.`
    : "Set LEAFWATCH_SECRET_KEY to that key, or put its secret.key in the data folder. If it is lost for good, run `leafwatch key forget`.";
  return new Problem("conflict", `The store has ${describeMismatch(settings, keyId, secrets)}.`, {
    fix: `Nothing was changed. ${remedy}`,
  });
}

/** Changes no file and no row. */
export async function inspectKey(sql: SqlClient, settings: KeySettings): Promise<KeyStatus> {
  const secrets = await countSecrets(sql);
  const staged = settings.secretKey ? null : spareKeyFiles(settings.dataDir, "new");
  const key = presentKey(settings);
  const keyId = secrets.keyIds.find((id) => staged?.has(id)) ?? (key === null ? null : keyIdOf(key));
  const problem = opensSecrets(keyId, secrets) ? null : wrongKey(settings, keyId, secrets);
  return { source: keySourceName(settings), keyId, secrets, problem };
}

/** Finishes a rotation that was cut short after the store had taken the new key. */
export async function settleKey(sql: SqlClient, settings: KeySettings): Promise<KeyStatus> {
  const status = await inspectKey(sql, settings);
  if (status.keyId && !settings.secretKey) await promoteKey(settings.dataDir, status.keyId);
  return status;
}

export async function loadKey({ dataDir, secretKey }: KeySettings): Promise<string> {
  if (secretKey) return secretKey;
  await prepareDataDir(dataDir);
  return loadKeyFile(keyPath(dataDir));
}

/** One process at a time reads or changes the key, so none starts with a key that is being replaced. */
export function withKeyLock<Result>(
  pool: pg.Pool,
  work: (client: SqlClient) => Promise<Result>,
): Promise<Result> {
  return withOwnConnection(pool, async (client) => {
    await limitSilence(client, DEAD_AFTER_SECONDS);
    await client.query("SELECT pg_advisory_lock(hashtext('leafwatch key'))");
    return work(client);
  });
}

/** Refuses a wrong key, and makes a key file only for a store that needs no other. */
export function openVault(pool: pg.Pool, settings: KeySettings): Promise<Vault> {
  return withKeyLock(pool, async (sql) => {
    const { problem } = await settleKey(sql, settings);
    if (problem) throw problem;
    // The lock's connection is about to close. This one stays, and keeps a rotation off while the key is in use.
    await pool.query("SELECT");
    return createVault(await loadKey(settings));
  });
}
