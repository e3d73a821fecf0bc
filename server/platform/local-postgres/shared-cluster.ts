import { existsSync } from "node:fs";
import { realpath, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import type { Connection } from "../connections/model.ts";
import { describeError, errorCode, Problem } from "../model/problem.ts";
import { connectTo, superuserConnection } from "./client.ts";
import { type ClusterFiles, clusterExists, createClusterFiles, readClusterFiles } from "./cluster-files.ts";
import { prepareDataDir } from "./data-folder.ts";
import { withLock } from "./folder-lock.ts";
import { findInstallation, type Installation } from "./installation.ts";
import { findPostmaster, isReady, startPostmaster, stopPostmaster } from "./postmaster.ts";
import { RunsElsewhere } from "./server-lock.ts";

// Each member holds this advisory lock in shared mode, as a lease that ends when its process does.
// Joining and leaving take turns under a file lock, so nobody joins a server that is about to stop.
const LEASE_KEY = "1818583398, 1";

const MAX_RETRY_MS = 10_000;
const CONNECT_ATTEMPTS = 100;
/** A server that starts or stops has no socket for a moment. */
const SOCKET_ATTEMPTS = 6;

export interface JoinOptions {
  dir: string;
  /** For a new cluster. An existing one keeps the major that made it. */
  major?: number;
  /** Used in place of a search, if it is of the cluster's major. */
  installation?: Installation;
  /** They take effect when this process is the one that starts the server. */
  settings?: Record<string, string>;
  onProgress?: (line: string) => void;
}

export interface SharedCluster {
  connection: Connection;
  /** Stops the server if nobody else is using it. Safe to call twice. */
  leave(): Promise<void>;
}

function inTurn<T>(dir: string, work: () => Promise<T>): Promise<T> {
  return withLock(join(dir, "members"), work);
}

async function installationFor(major: number | undefined, options: JoinOptions): Promise<Installation> {
  const { installation, onProgress } = options;
  if (installation && installation.major === (major ?? installation.major)) return installation;
  return findInstallation({ major, onProgress });
}

async function openFiles(dir: string, options: JoinOptions): Promise<ClusterFiles> {
  if (!clusterExists(dir)) {
    const installation = await installationFor(options.major, options);
    options.onProgress?.(`Creating a PostgreSQL ${installation.major} cluster in ${dir}`);
    await createClusterFiles(dir, installation, true);
  }
  return readClusterFiles(dir);
}

/** False if it runs in another namespace. Its socket may still be within reach. */
async function ensureRunning(files: ClusterFiles, options: JoinOptions): Promise<boolean> {
  for (let found = await findPostmaster(files); found; found = await findPostmaster(files)) {
    if (isReady(found)) return true;
    await sleep(50);
  }
  const installation = await installationFor(files.major, options);
  try {
    await startPostmaster(files, { installation, settings: options.settings ?? {}, tcpPort: null });
    return true;
  } catch (error) {
    if (error instanceof RunsElsewhere) return false;
    throw error;
  }
}

async function openLease(files: ClusterFiles): Promise<pg.Client> {
  const client = await connectTo(superuserConnection(files, null));
  try {
    await client.query(`SET idle_session_timeout = 0; SELECT pg_advisory_lock_shared(${LEASE_KEY})`);
    return client;
  } catch (error) {
    await client.end();
    throw error;
  }
}

async function takeLease(files: ClusterFiles, options: JoinOptions): Promise<pg.Client> {
  for (let attempt = 1; ; attempt += 1) {
    const isHere = await ensureRunning(files, options);
    try {
      return await openLease(files);
    } catch (cause) {
      const hasNoSocket = ["ENOENT", "ECONNREFUSED"].includes(errorCode(cause) ?? "");
      if (!isHere && hasNoSocket && attempt >= SOCKET_ATTEMPTS) throw new RunsElsewhere(files);
      // It may be recovering from a backend's crash, or have died just now. A refused login will not mend.
      if (attempt === CONNECT_ATTEMPTS || errorCode(cause)?.startsWith("28")) {
        const message = `Cannot connect to the PostgreSQL in ${files.dir}: ${describeError(cause)}.`;
        throw new Problem("unavailable", message, { fix: `See ${files.logFile}.`, cause });
      }
      // Somebody deleted the socket. Only a restart makes another.
      if (errorCode(cause) === "ENOENT") await stopPostmaster(files, "fast");
      await sleep(200);
    }
  }
}

/** A server that cannot answer counts as unused: a member that still wants it will start it again. */
async function hasMembers(files: ClusterFiles): Promise<boolean> {
  const client = await connectTo(superuserConnection(files, null)).catch((error: unknown) =>
    errorCode(error),
  );
  if (typeof client === "string" || client === null) return client === "53300"; // too_many_connections
  try {
    const { rows } = await client.query(`SELECT pg_try_advisory_xact_lock(${LEASE_KEY}) AS alone`);
    return rows[0].alone !== true;
  } catch {
    return false;
  } finally {
    await client.end();
  }
}

class Membership {
  readonly #files: ClusterFiles;
  readonly #options: JoinOptions;
  readonly #leaving = new AbortController();
  #lease: pg.Client;
  #left: Promise<void> | null = null;

  constructor(files: ClusterFiles, options: JoinOptions, lease: pg.Client) {
    this.#files = files;
    this.#options = options;
    this.#lease = this.#watch(lease);
  }

  #watch(lease: pg.Client): pg.Client {
    return lease.once("end", () => void this.#recover());
  }

  async #recover(): Promise<void> {
    const { signal } = this.#leaving;
    if (!signal.aborted)
      this.#options.onProgress?.(`Lost the PostgreSQL in ${this.#files.dir}; bringing it back`);
    for (let waitMs = 100; ; waitMs = Math.min(waitMs * 2, MAX_RETRY_MS)) {
      await sleep(waitMs, null, { signal }).catch(() => {});
      if (signal.aborted || !clusterExists(this.#files.dir)) return;
      try {
        return await inTurn(this.#files.dir, async () => {
          if (!signal.aborted) this.#lease = this.#watch(await takeLease(this.#files, this.#options));
        });
      } catch (error) {
        this.#options.onProgress?.(describeError(error));
      }
    }
  }

  leave(): Promise<void> {
    this.#leaving.abort();
    this.#left ??= this.#release();
    return this.#left;
  }

  async #release(): Promise<void> {
    if (!existsSync(this.#files.dir)) return this.#lease.end();
    await inTurn(this.#files.dir, async () => {
      // Closing alone would free the lock only a moment later, when the backend has exited.
      await this.#lease.query("SELECT pg_advisory_unlock_all()").catch(() => {});
      await this.#lease.end();
      if (!(await hasMembers(this.#files))) await stopPostmaster(this.#files, "fast");
    });
  }
}

/** Creates the cluster if needed, and starts or joins its server. It is kept running until `leave`. */
export async function joinCluster(options: JoinOptions): Promise<SharedCluster> {
  await prepareDataDir(options.dir);
  const dir = await realpath(options.dir);
  return inTurn(dir, async () => {
    const files = await openFiles(dir, options);
    const membership = new Membership(files, options, await takeLease(files, options));
    return { connection: superuserConnection(files, null), leave: () => membership.leave() };
  });
}

/** Stops an orphaned server and deletes the cluster's folder. Refuses while the cluster has a member. */
export async function deleteCluster(path: string): Promise<void> {
  if (!existsSync(path)) return;
  const dir = await realpath(path);
  await inTurn(dir, async () => {
    if (clusterExists(dir)) {
      const files = await readClusterFiles(dir);
      if (await hasMembers(files)) {
        throw new Problem("conflict", `A Leafwatch process is using the PostgreSQL in ${dir}.`, {
          fix: "Stop it first.",
        });
      }
      if (!(await stopPostmaster(files, "immediate"))) throw new RunsElsewhere(files);
      // An interrupted deletion then leaves what looks like an unfinished initdb, not half a cluster.
      await rename(files.dataDir, join(dir, "initdb-deleted"));
    }
    await rm(dir, { recursive: true, force: true });
  });
}
