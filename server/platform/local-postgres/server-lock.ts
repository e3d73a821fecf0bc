import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants, type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
import { describeError, Problem } from "../model/problem.ts";
import type { ClusterFiles } from "./cluster-files.ts";
import { cleanEnvironment } from "./program.ts";

// Process ids and shared memory mean nothing in another container, so PostgreSQL's own guards let two servers
// run on one data folder. A kernel file lock is seen by every namespace, and cannot outlive its holders.

/** Processes that have just been ended may take a moment to close their files. */
const WAIT_SECONDS = 0.3;
const HELD_EXIT_CODE = 1;

/** Node.js cannot call flock(2). The program locks the open file that it shares with us, and the lock stays. */
async function tryLock(file: FileHandle): Promise<boolean> {
  const flock = spawn("flock", ["--timeout", String(WAIT_SECONDS), "3"], {
    env: { ...cleanEnvironment(), PATH: `${process.env.PATH}:/usr/bin:/bin` },
    stdio: ["ignore", "ignore", "ignore", file.fd],
    // A Ctrl-C is for us, and must not cut a stop short.
    detached: true,
  });
  const [code] = await once(flock, "exit");
  if (code !== 0 && code !== HELD_EXIT_CODE) throw new Error(`flock ended with ${code}`);
  return code === 0;
}

/**
 * Null if some process of the cluster's server is alive, wherever it runs. The postmaster is given the open
 * file, so the lock is held until the last of its processes has ended.
 */
export async function lockServer({ dir, user }: ClusterFiles): Promise<FileHandle | null> {
  const { O_CREAT, O_NOFOLLOW, O_WRONLY } = constants;
  const file = await open(join(dir, "server.lock"), O_CREAT | O_NOFOLLOW | O_WRONLY, 0o600);
  try {
    // Root may be the first to start another user's cluster, who must be able to lock it afterwards.
    if (user) await file.chown(user.uid, user.gid);
    // Only Linux has such namespaces, and flock.
    if (process.platform !== "linux" || (await tryLock(file))) return file;
  } catch (cause) {
    await file.close();
    throw new Problem("unavailable", `The cluster in ${dir} could not be locked: ${describeError(cause)}.`, {
      fix: "Install util-linux, and keep the folder on a file system that has locks.",
      cause,
    });
  }
  await file.close();
  return null;
}

/** The server runs where we can neither see its processes nor signal them. */
export class RunsElsewhere extends Problem {
  constructor({ dir }: ClusterFiles) {
    super("conflict", `The PostgreSQL in ${dir} is running in another container or namespace.`, {
      fix: "Run this command there, or stop that one first.",
    });
  }
}
