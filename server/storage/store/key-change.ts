import { formatCounted } from "../../platform/format/quantities.ts";
import { Problem } from "../../platform/model/problem.ts";
import {
  type KeySettings,
  loadKey,
  presentKey,
  settleKey,
  withKeyLock,
} from "../../platform/store/key/key.ts";
import { promoteKey, stageKey } from "../../platform/store/key/key-file.ts";
import { lockSealed, readSealed, replaceSealed, type SealedValue } from "../../platform/store/key/sealed.ts";
import { createVault, generateKey, keyIdIn, keyIdOf } from "../../platform/store/key/vault.ts";
import { requireOnlyUser } from "../../platform/store/pool.ts";
import type { Store } from "../../platform/store/store.ts";
import type { SqlClient } from "../../platform/store/version.ts";

export interface Rotation {
  oldKeyId: string;
  newKeyId: string;
  secretCount: number;
  /** Where the old key is kept for earlier backups. Null if it came from the environment. */
  retiredFile: string | null;
}

/** Sessions end, since their cookies are signed with the key that goes. */
async function commitChange(
  tx: SqlClient,
  action: "rotate-key" | "forget-secrets",
  actor: string,
  detail: string,
): Promise<void> {
  await tx.query("DELETE FROM sessions");
  await tx.query(
    "INSERT INTO audit_entries (at, actor, action, outcome, detail) VALUES (now(), $1, $2, 'succeeded', $3)",
    [actor, action, detail],
  );
  await tx.query("COMMIT");
}

function chooseNewKey({ secretKey }: KeySettings, given: string | null): string {
  if (given || !secretKey) return given ?? generateKey();
  throw new Problem(
    "invalid",
    "The key comes from LEAFWATCH_SECRET_KEY, so Leafwatch has nowhere to keep a new one.",
    {
      fix: "Make one with `openssl rand -base64 32`, save it, and give it in LEAFWATCH_NEW_SECRET_KEY.",
    },
  );
}

/**
 * Seals every secret with a new key, in one transaction. A key file's successor is on disk before that commits,
 * so the store's key is never lost. Null if the secrets already have the given key.
 */
export function rotateKey(
  store: Store,
  settings: KeySettings,
  givenKey: string | null,
  actor: string,
): Promise<Rotation | null> {
  const newKey = chooseNewKey(settings, givenKey);
  const newKeyId = keyIdOf(newKey);
  return withKeyLock(store.pool, async (tx) => {
    await requireOnlyUser(tx);
    const { problem, secrets, keyId } = await settleKey(tx, settings);
    if (secrets.keyIds.includes(newKeyId) || (!problem && keyId === newKeyId)) return null;
    if (problem) throw problem;
    const oldKey = await loadKey(settings);
    const [from, to] = [createVault(oldKey), createVault(newKey)];
    const retiredFile = settings.secretKey ? null : await stageKey(settings.dataDir, oldKey, newKey);
    await tx.query("BEGIN");
    await lockSealed(tx);
    const values = await readSealed(tx);
    await replaceSealed(tx, values, (stored) => to.encrypt(from.decrypt(stored)));
    await commitChange(tx, "rotate-key", actor, `From the key ${from.keyId} to ${newKeyId}`);
    if (retiredFile) await promoteKey(settings.dataDir, newKeyId);
    return { oldKeyId: from.keyId, newKeyId, secretCount: values.length, retiredFile };
  });
}

export interface LostSecrets {
  count: number;
  /** Names of those that have one. */
  servers: string[];
  maintenanceLogins: string[];
  channels: string[];
}

async function unreadable(sql: SqlClient, settings: KeySettings): Promise<SealedValue[]> {
  await settleKey(sql, settings);
  const key = presentKey(settings);
  const keyId = key && keyIdOf(key);
  return (await readSealed(sql)).filter(({ stored }) => keyIdIn(stored) !== keyId);
}

async function describeLost(sql: SqlClient, values: SealedValue[]): Promise<LostSecrets> {
  const { rows } = await sql.query(
    `SELECT ARRAY(SELECT name FROM servers WHERE ARRAY[encrypted_password, encrypted_ssl_key] && $1 ORDER BY 1) AS servers,
       ARRAY(SELECT name FROM servers JOIN maintenance_settings m ON server_id = id
         WHERE m.encrypted_password = ANY ($1) ORDER BY 1) AS "maintenanceLogins",
       ARRAY(SELECT name FROM alert_channels WHERE ARRAY[encrypted_url, encrypted_secret] && $1 ORDER BY 1) AS channels`,
    [values.map(({ stored }) => stored)],
  );
  return { count: values.length, ...rows[0] };
}

/** What `forgetSecrets` would erase. */
export async function findLostSecrets({ pool }: Store, settings: KeySettings): Promise<LostSecrets> {
  return describeLost(pool, await unreadable(pool, settings));
}

/** Erases the secrets that the present key cannot open, and nothing else. */
export function forgetSecrets(store: Store, settings: KeySettings, actor: string): Promise<LostSecrets> {
  return withKeyLock(store.pool, async (tx) => {
    await requireOnlyUser(tx);
    await tx.query("BEGIN");
    await lockSealed(tx);
    const values = await unreadable(tx, settings);
    const lost = await describeLost(tx, values);
    await eraseSealed(tx, values);
    await commitChange(
      tx,
      "forget-secrets",
      actor,
      `Erased ${formatCounted(lost.count, "secret")} whose key was lost`,
    );
    return lost;
  });
}

/** A channel cannot send without its secrets, so it is turned off until they are typed again. */
export async function eraseSealed(tx: SqlClient, values: SealedValue[]): Promise<void> {
  await tx.query(
    "UPDATE alert_channels SET enabled = false WHERE ARRAY[encrypted_url, encrypted_secret] && $1",
    [values.map(({ stored }) => stored)],
  );
  await replaceSealed(tx, values, () => null);
}
