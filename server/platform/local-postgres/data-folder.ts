import { existsSync } from "node:fs";
import { access, chmod, constants, mkdir, readdir, realpath, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import envPaths from "env-paths";
import { describeError, isProblem, Problem } from "../model/problem.ts";
import { isRoot, runProgram, serverUser } from "./program.ts";

const ANOTHER_FOLDER = "Set LEAFWATCH_DATA_DIR to another folder";

// Root's home is closed to the user that PostgreSQL runs as, so root gets the system's places.
export function defaultDataDir(): string {
  return isRoot() ? "/var/lib/leafwatch" : envPaths("leafwatch", { suffix: "" }).data;
}

/** Holds only what can be fetched or built again, for all data folders. */
export function cacheDir(): string {
  if (process.env.LEAFWATCH_CACHE_DIR) return resolve(process.env.LEAFWATCH_CACHE_DIR);
  return isRoot() ? "/var/cache/leafwatch" : envPaths("leafwatch", { suffix: "" }).cache;
}

/** Like `mkdir -p`, but a strict umask does not lock the server's user out. */
export async function makeReachableFolder(dir: string): Promise<void> {
  if (existsSync(dir)) return;
  await makeReachableFolder(dirname(dir));
  await mkdir(dir, { recursive: true });
  await chmod(dir, isRoot() ? 0o711 : 0o700);
}

/** Asks the kernel, as the server's user, so that groups and access lists count. */
function canEnter(dir: string): Promise<boolean> {
  return runProgram("/bin/sh", ["-c", 'cd "$0"', dir], { user: serverUser() }).then(
    () => true,
    () => false,
  );
}

/** The outermost folder on the way to `dir` that keeps the server's user out. */
export async function findClosedFolder(dir: string): Promise<string | null> {
  if (!isRoot() || dirname(dir) === dir || (await canEnter(dir))) return null;
  return (await findClosedFolder(dirname(dir))) ?? dir;
}

async function refuseClosedParent(dir: string): Promise<void> {
  const closed = await findClosedFolder(dirname(dir));
  if (closed === null) return;
  throw new Problem(
    "invalid",
    `PostgreSQL runs as an unprivileged user, who cannot pass through ${closed} to reach ${dir}.`,
    { fix: `${ANOTHER_FOLDER}, such as /var/lib/leafwatch, or run Leafwatch as an ordinary user.` },
  );
}

/** A folder that holds other things, such as /tmp or a home, keeps its mode as far as it can. */
async function setMode(dir: string): Promise<void> {
  const { mode, uid } = await stat(dir);
  const sticky = (mode & 0o1000) !== 0;
  if (uid === process.getuid?.() && !sticky && (await readdir(dir)).length === 0) {
    await chmod(dir, isRoot() ? 0o711 : 0o700);
  } else if (isRoot() && !(await canEnter(dir))) {
    await chmod(dir, (mode & 0o7777) | 0o011);
  }
}

/** Nobody else can list the folder. When we are root others can pass through it, so keep secrets at 0600. */
export async function prepareDataDir(dir: string): Promise<void> {
  try {
    await makeReachableFolder(resolve(dir));
    const real = await realpath(dir);
    if (!(await stat(real)).isDirectory()) throw new Error("it is a file");
    await access(real, constants.W_OK | constants.X_OK);
    await refuseClosedParent(real);
    await setMode(real);
  } catch (error) {
    if (isProblem(error)) throw error;
    throw new Problem("invalid", `Cannot keep data in ${dir}: ${describeError(error)}.`, {
      fix: `${ANOTHER_FOLDER} that you can write to.`,
      cause: error,
    });
  }
}
