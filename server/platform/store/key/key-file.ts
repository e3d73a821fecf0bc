import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { chown, type FileHandle, link, open, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { prepareDataDir } from "../../local-postgres/data-folder.ts";
import { describeError, errorCode, Problem } from "../../model/problem.ts";
import { generateKey, keyIdOf } from "./vault.ts";

// A rotation writes secret.key.new-ID, seals the store with it, and then renames it to secret.key.
// Whenever it is cut short, one of the two files holds the store's key.
const KEY_FILE = "secret.key";
const SPARE_FILE = /^secret\.key\.(new|old)-([\w-]{8})$/;

export function keyPath(dataDir: string): string {
  return join(dataDir, KEY_FILE);
}

/** Null if there is no such file. */
export function readKeyFile(path: string): string | null {
  let key: string;
  try {
    key = readFileSync(path, "utf8").trim();
  } catch (error) {
    if (errorCode(error) === "ENOENT") return null;
    throw new Problem("invalid", `The key file ${path} cannot be read: ${describeError(error)}.`, {
      fix: "Run Leafwatch as the user who owns it.",
    });
  }
  if (key !== "") return key;
  throw new Problem("invalid", `The key file ${path} is empty.`, {
    fix: "Put your copy of it back, or delete it.",
  });
}

/** The files of keys that are about to be used, or were used before, by the key's id. */
export function spareKeyFiles(dataDir: string, kind: "new" | "old"): Map<string, string> {
  let names: string[];
  try {
    names = readdirSync(dataDir);
  } catch {
    return new Map();
  }
  return new Map(
    names.flatMap((name) => {
      const [, found, keyId = ""] = SPARE_FILE.exec(name) ?? [];
      return found === kind ? [[keyId, join(dataDir, name)] as const] : [];
    }),
  );
}

/** It stays the service's own when root rotates its key. */
async function writeSpare(dataDir: string, kind: "new" | "old", key: string): Promise<string> {
  const path = `${keyPath(dataDir)}.${kind}-${keyIdOf(key)}`;
  await writeDurably(path, (file) => file.writeFile(`${key}\n`), { replaces: true });
  const { uid, gid } = await stat(keyPath(dataDir));
  if (process.getuid?.() === 0) await chown(path, uid, gid);
  return path;
}

/** Keeps the key that backups so far need, and puts the next one on disk. Resolves to the former's file. */
export async function stageKey(dataDir: string, oldKey: string, newKey: string): Promise<string> {
  for (const unused of spareKeyFiles(dataDir, "new").values()) await rm(unused, { force: true });
  await writeSpare(dataDir, "new", newKey);
  return writeSpare(dataDir, "old", oldKey);
}

/** Makes a staged key the current one. Any process may get there first. */
export async function promoteKey(dataDir: string, keyId: string): Promise<void> {
  const path = spareKeyFiles(dataDir, "new").get(keyId);
  if (!path) return;
  await renameDurably(path, keyPath(dataDir)).catch((error: unknown) => {
    if (errorCode(error) !== "ENOENT") throw error;
  });
}

/** Reads the key file, and creates it on first use. Rival first starts end with one key. */
export async function loadKeyFile(path: string): Promise<string> {
  const found = readKeyFile(path);
  if (found !== null) return found;
  await writeDurably(path, (file) => file.writeFile(`${generateKey()}\n`)).catch((error: unknown) => {
    if (errorCode(error) === "EEXIST") return;
    throw new Problem("unavailable", `The key file ${path} cannot be made: ${describeError(error)}.`, {
      fix: "Check the free space and permissions of the data folder.",
    });
  });
  return loadKeyFile(path);
}

/** For a data folder that has no key yet. */
export async function adoptKey(dataDir: string, key: string): Promise<void> {
  await prepareDataDir(dataDir);
  await writeDurably(keyPath(dataDir), (file) => file.writeFile(`${key}\n`));
}

async function syncFolderOf(path: string): Promise<void> {
  const folder = await open(dirname(path), "r");
  await folder.sync().finally(() => folder.close());
}

async function renameDurably(from: string, to: string): Promise<void> {
  await rename(from, to);
  await syncFolderOf(to);
}

/** A link fails if the name is taken. Some network and removable disks have no links. */
async function claimName(draft: string, path: string): Promise<void> {
  await link(draft, path).catch((error: unknown) => {
    if (!["EPERM", "ENOTSUP", "ENOSYS"].includes(errorCode(error) ?? "")) throw error;
    return rename(draft, path);
  });
}

/** The file appears whole and on disk, or not at all, and only its owner can read it. Fails with EEXIST unless it may replace. */
export async function writeDurably<Result>(
  path: string,
  write: (file: FileHandle) => Promise<Result>,
  { replaces = false } = {},
): Promise<Result> {
  const draft = `${path}.${randomBytes(4).toString("hex")}.partial`;
  const file = await open(draft, "wx", 0o600);
  try {
    const result = await write(file);
    await file.sync();
    await (replaces ? rename : claimName)(draft, path);
    await syncFolderOf(path);
    return result;
  } finally {
    await file.close();
    await rm(draft, { force: true });
  }
}
