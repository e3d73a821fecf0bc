import { existsSync } from "node:fs";
import { readdir, rename, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { cacheDir } from "../server/platform/local-postgres/data-folder.ts";
import { findMicromamba } from "../server/platform/local-postgres/fetch-installation.ts";
import { withLock } from "../server/platform/local-postgres/folder-lock.ts";
import type { Installation } from "../server/platform/local-postgres/installation.ts";
import { runProgram } from "../server/platform/local-postgres/program.ts";

/** conda-forge's files for one major, without a second PostgreSQL. It has pgvector 0.8 for 17 and 18. */
async function fetchPgvector(major: number): Promise<string> {
  const prefix = join(cacheDir(), `pgvector-${major}`);
  await withLock(prefix, async () => {
    if (existsSync(prefix)) return;
    const micromamba = findMicromamba();
    if (!micromamba)
      throw new Error("The tests need pgvector. Install it for this PostgreSQL, or install micromamba.");
    const attempt = `${prefix}-unfinished`;
    await rm(attempt, { recursive: true, force: true });
    const args = [
      ...["create", "--yes", "--quiet", "--root-prefix", join(cacheDir(), "micromamba"), "--prefix", attempt],
      ...["--override-channels", "--channel", "conda-forge", "--no-deps", "pgvector", `libpq=${major}`],
    ];
    await runProgram("/bin/sh", ["-c", 'umask 022 && exec "$0" "$@"', micromamba, ...args], {
      env: process.env,
    });
    await rename(attempt, prefix);
  });
  return prefix;
}

async function linkFiles(from: string, to: string): Promise<void> {
  for (const name of await readdir(from)) {
    if (name.startsWith("vector") && !existsSync(join(to, name)))
      await symlink(join(from, name), join(to, name));
  }
}

/** Puts pgvector's files in a stand-in that lacks them. A test runs CREATE EXTENSION vector itself. */
export async function addPgvector({ pgConfig, major }: Installation): Promise<void> {
  const [libDir = "", shareDir = ""] = (await runProgram(pgConfig, ["--pkglibdir", "--sharedir"])).split(
    "\n",
  );
  const extensionDir = join(shareDir, "extension");
  await withLock(extensionDir, async () => {
    if (existsSync(join(extensionDir, "vector.control"))) return;
    const prefix = await fetchPgvector(major);
    await linkFiles(join(prefix, "lib"), libDir);
    await linkFiles(join(prefix, "share", "extension"), extensionDir);
  });
}
