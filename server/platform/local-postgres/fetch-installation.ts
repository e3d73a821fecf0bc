import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, rm, symlink } from "node:fs/promises";
import { basename, join } from "node:path";
import { describeError, Problem } from "../model/problem.ts";
import { cacheDir, findClosedFolder, makeReachableFolder } from "./data-folder.ts";
import { withLock } from "./folder-lock.ts";
import { findProgram, isProgram, runProgram } from "./program.ts";

export function findMicromamba(): string | null {
  // Its shell hook defines a function, and leaves the program's path in MAMBA_EXE.
  const hooked = process.env.MAMBA_EXE ?? "";
  return (
    findProgram("micromamba") ?? (basename(hooked) === "micromamba" && isProgram(hooked) ? hooked : null)
  );
}

/** Exists only once a fetch is complete. */
export function fetchedBinDir(major: number): string {
  return join(cacheDir(), `postgresql-${major}`, "bin");
}

async function prepareCache(): Promise<void> {
  const fix = "Set LEAFWATCH_CACHE_DIR to another folder.";
  await makeReachableFolder(cacheDir()).catch((cause: unknown) => {
    throw new Problem("invalid", `Cannot create ${cacheDir()}: ${describeError(cause)}.`, { fix, cause });
  });
  const closed = await findClosedFolder(cacheDir());
  if (closed) {
    throw new Problem("invalid", `PostgreSQL runs as an unprivileged user, who cannot enter ${closed}.`, {
      fix,
    });
  }
}

async function removeUnfinished(name: string): Promise<void> {
  await rm(join(cacheDir(), name), { force: true, recursive: true });
  for (const entry of await readdir(cacheDir())) {
    if (!entry.startsWith(`${name}-`)) continue;
    await rm(join(cacheDir(), entry), { force: true, recursive: true }).catch(() => {});
  }
}

async function createEnvironment(micromamba: string, prefix: string, major: number): Promise<void> {
  const args = [
    ...["create", "--yes", "--quiet", "--root-prefix", join(cacheDir(), "micromamba"), "--prefix", prefix],
    ...["--override-channels", "--channel", "conda-forge", `postgresql=${major}`],
  ];
  try {
    await runProgram("/bin/sh", ["-c", 'umask 022 && exec "$0" "$@"', micromamba, ...args], {
      env: process.env,
    });
  } catch (cause) {
    throw new Problem(
      "unavailable",
      `micromamba could not fetch PostgreSQL ${major}: ${describeError(cause)}`,
      {
        fix: "Check the network and try again, or install PostgreSQL yourself.",
        cause,
      },
    );
  }
}

/** Fetches conda-forge's build into the cache, unless it is there. Resolves to its `bin` folder. */
export async function fetchInstallation(
  micromamba: string,
  major: number,
  onProgress?: (line: string) => void,
): Promise<string> {
  const name = `postgresql-${major}`;
  await prepareCache();
  await withLock(join(cacheDir(), name), async () => {
    if (existsSync(join(fetchedBinDir(major), "postgres"))) return;
    onProgress?.(`Fetching PostgreSQL ${major} from conda-forge into ${cacheDir()}`);
    await removeUnfinished(name);
    // An environment cannot be moved, so a link publishes it. Each attempt has a folder of its own,
    // because the micromamba of a killed attempt may still be writing.
    const attempt = `${name}-${randomBytes(4).toString("hex")}`;
    await createEnvironment(micromamba, join(cacheDir(), attempt), major);
    await symlink(attempt, join(cacheDir(), name));
  });
  return fetchedBinDir(major);
}
