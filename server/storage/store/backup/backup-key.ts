import { Problem } from "../../../platform/model/problem.ts";
import {
  describeMismatch,
  type KeySettings,
  opensSecrets,
  presentKey,
} from "../../../platform/store/key/key.ts";
import { adoptKey, readKeyFile, spareKeyFiles } from "../../../platform/store/key/key-file.ts";
import { lockSealed, readSealed, replaceSealed } from "../../../platform/store/key/sealed.ts";
import { createVault, keyIdOf } from "../../../platform/store/key/vault.ts";
import type { SqlClient } from "../../../platform/store/version.ts";
import { eraseSealed } from "../key-change.ts";
import type { Manifest } from "./manifest.ts";

// A backup holds the sealed secrets and never their key.

export interface KeyChoice {
  /** A file that holds the backup's key. */
  keyFile?: string;
  /** Leaves the secrets out, unless their key is at hand. */
  forgetSecrets?: boolean;
}

/** What a restore does with the backup's secrets. */
export type KeyPlan =
  | { action: "keep" | "forget" }
  | { action: "adopt"; key: string }
  | { action: "reseal"; from: string; to: string };

function readGivenKey(path: string, { secrets }: Manifest): string {
  const key = readKeyFile(path);
  if (key === null)
    throw new Problem("not-found", `There is no key file ${path}.`, { fix: "Check its path." });
  if (opensSecrets(keyIdOf(key), secrets)) return key;
  throw new Problem(
    "conflict",
    `The backup needs the key ${secrets.keyIds.join(" or ")}, but ${path} holds the key ${keyIdOf(key)}.`,
    { fix: "Nothing was restored. If the key has been rotated since, look for a secret.key.old-* file." },
  );
}

/** Changes nothing. Throws if the secrets could not be read after the restore. */
export function planKey(settings: KeySettings, manifest: Manifest, choice: KeyChoice): KeyPlan {
  const { secrets } = manifest;
  const present = presentKey(settings);
  const presentId = present && keyIdOf(present);
  const retired = spareKeyFiles(settings.dataDir, "old").get(secrets.keyIds[0] ?? "");
  if (present && opensSecrets(presentId, secrets)) return { action: "keep" };
  const path = choice.keyFile ?? retired;
  if (path) {
    const key = readGivenKey(path, manifest);
    return present ? { action: "reseal", from: key, to: present } : { action: "adopt", key };
  }
  if (secrets.count === 0) return { action: "keep" };
  if (choice.forgetSecrets) return { action: "forget" };
  throw new Problem("conflict", `The backup has ${describeMismatch(settings, presentId, secrets)}.`, {
    fix: "Nothing was restored. Give that key with --key-file or LEAFWATCH_SECRET_KEY. If it is lost for good, add --forget-secrets, and type the passwords again afterwards.",
  });
}

/** The last step before the commit, so that no restored store is without its key. */
export async function carryOutKeyPlan(tx: SqlClient, { dataDir }: KeySettings, plan: KeyPlan): Promise<void> {
  if (plan.action === "keep") return;
  if (plan.action === "adopt") return adoptKey(dataDir, plan.key);
  await lockSealed(tx);
  const values = await readSealed(tx);
  if (plan.action !== "reseal") return eraseSealed(tx, values);
  const [from, to] = [createVault(plan.from), createVault(plan.to)];
  await replaceSealed(tx, values, (stored) => to.encrypt(from.decrypt(stored)));
}
