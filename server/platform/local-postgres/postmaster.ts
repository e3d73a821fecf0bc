import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { type FileHandle, open, readFile, rename, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode, Problem } from "../model/problem.ts";
import { type ClusterFiles, prepareSocketDir, writeSettings } from "./cluster-files.ts";
import type { Installation } from "./installation.ts";
import { commandOf, listProcesses, signalProcess } from "./processes.ts";
import { cleanEnvironment } from "./program.ts";
import { lockServer, RunsElsewhere } from "./server-lock.ts";

/** With no TCP port, the number only names the socket, in a folder that no other server uses. */
export const SOCKET_PORT = 5432;

const POLL_MS = 20;
const STOP_PATIENCE_MS = 60_000;
const MAX_LOG_BYTES = 8 * 1024 * 1024;

export interface Postmaster {
  pid: number;
  /** "starting", "ready", "standby" or "stopping". Empty in its first moments. */
  status: string;
}

export interface StartOptions {
  installation: Installation;
  settings: Record<string, string>;
  /** Null listens on the socket alone. */
  tcpPort: number | null;
}

function isPostmasterCommand(files: ClusterFiles, command: string): boolean {
  return command.includes(`cluster_name=${files.name}`);
}

/** A pid file alone proves nothing: after a crash the pid may be another program's, or a zombie's. */
async function isPostmaster(files: ClusterFiles, pid: number): Promise<boolean> {
  return pid > 0 && isPostmasterCommand(files, await commandOf(pid));
}

export async function findPostmaster(files: ClusterFiles): Promise<Postmaster | null> {
  const text = await readFile(join(files.dataDir, "postmaster.pid"), "utf8").catch((error: unknown) => {
    if (errorCode(error) === "ENOENT") return "";
    throw error;
  });
  const lines = text.trimEnd().split("\n");
  const pid = Number(lines[0]);
  // The last line, not the eighth: a folder's name may hold a line break.
  const status = lines.length >= 8 ? (lines.at(-1) ?? "").trim() : "";
  return (await isPostmaster(files, pid)) ? { pid, status } : null;
}

async function waitUntil(isDone: () => Promise<boolean>, patienceMs: number): Promise<boolean> {
  const deadline = performance.now() + patienceMs;
  while (!(await isDone())) {
    if (performance.now() > deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}

/** A busy backend outlives a killed postmaster, and its hold on shared memory blocks the next start. */
async function endLeftovers(files: ClusterFiles): Promise<void> {
  const signalAll = async (signal: NodeJS.Signals): Promise<boolean> => {
    const processes = await listProcesses();
    // A host sees its containers' processes, under other ids than the pid file has.
    if (processes.some(({ command }) => isPostmasterCommand(files, command))) return true;
    const left = processes.filter(({ command }) => command.startsWith(`postgres: ${files.name}: `));
    for (const { pid } of left) signalProcess(pid, signal);
    return left.length === 0;
  };
  if (!(await waitUntil(() => signalAll("SIGQUIT"), 5000))) await waitUntil(() => signalAll("SIGKILL"), 5000);
}

async function launch(
  files: ClusterFiles,
  { installation, tcpPort }: StartOptions,
  lock: FileHandle,
): Promise<ChildProcess> {
  const fixed = {
    cluster_name: files.name,
    listen_addresses: tcpPort === null ? "" : "127.0.0.1",
    port: tcpPort ?? SOCKET_PORT,
    unix_socket_directories: `"${files.socketDir}"`,
  };
  const args = [
    "-D",
    files.dataDir,
    ...Object.entries(fixed).flatMap(([name, value]) => ["-c", `${name}=${value}`]),
  ];
  const log = await open(files.logFile, "a", 0o600);
  try {
    // Detached, so that a Ctrl-C reaches only us, and we choose when the server stops.
    const child = spawn(join(installation.binDir, "postgres"), args, {
      cwd: "/",
      env: cleanEnvironment(),
      detached: true,
      stdio: ["ignore", log.fd, log.fd, lock.fd],
      ...files.user,
    });
    await once(child, "spawn");
    child.unref();
    return child;
  } finally {
    await log.close();
  }
}

/** Resolves to the offset at which the next start's lines will begin. */
async function rotateLog(logFile: string): Promise<number> {
  const sizeBytes = (await stat(logFile).catch(() => null))?.size ?? 0;
  if (sizeBytes <= MAX_LOG_BYTES) return sizeBytes;
  await rename(logFile, `${logFile}.old`);
  return 0;
}

async function failedStart(files: ClusterFiles, logOffset: number): Promise<Problem> {
  const lines = (await readFile(files.logFile)).subarray(logOffset).toString().trim().split("\n");
  return new Problem("unavailable", `PostgreSQL did not start:\n${lines.slice(-6).join("\n")}\n`, {
    fix: `Its whole log is ${files.logFile}.`,
  });
}

export function isReady(postmaster: Postmaster | null): boolean {
  return postmaster?.status === "ready" || postmaster?.status === "standby";
}

async function prepareStart(files: ClusterFiles, options: StartOptions): Promise<void> {
  await prepareSocketDir(files);
  // PostgreSQL would take a recycled pid in these for a live server. The lock has shown that there is none.
  await rm(join(files.dataDir, "postmaster.pid"), { force: true });
  await rm(join(files.socketDir, `.s.PGSQL.${options.tcpPort ?? SOCKET_PORT}.lock`), { force: true });
  await writeSettings(files, options.settings);
}

/** Resolves when it takes connections. The caller has found none running. Throws `RunsElsewhere` if one is. */
export async function startPostmaster(files: ClusterFiles, options: StartOptions): Promise<void> {
  await endLeftovers(files);
  const lock = await lockServer(files);
  if (!lock) throw new RunsElsewhere(files);
  let logOffset: number;
  let child: ChildProcess;
  try {
    await prepareStart(files, options);
    logOffset = await rotateLog(files.logFile);
    child = await launch(files, options, lock);
  } finally {
    await lock.close();
  }
  // No deadline: crash recovery takes as long as it takes, and a failure ends the process.
  while (!isReady(await findPostmaster(files))) {
    if (child.exitCode !== null || child.signalCode !== null) throw await failedStart(files, logOffset);
    await sleep(POLL_MS);
  }
}

/**
 * "fast" ends sessions and writes a checkpoint. "immediate" leaves recovery to the next start. False if it runs
 * in another namespace, where it is left alone.
 */
export async function stopPostmaster(files: ClusterFiles, mode: "fast" | "immediate"): Promise<boolean> {
  const postmaster = await findPostmaster(files);
  if (postmaster) {
    const isGone = async (): Promise<boolean> => !(await isPostmaster(files, postmaster.pid));
    signalProcess(postmaster.pid, mode === "fast" ? "SIGINT" : "SIGQUIT");
    if (!(await waitUntil(isGone, STOP_PATIENCE_MS))) {
      if (mode === "fast") return stopPostmaster(files, "immediate");
      throw new Problem("unavailable", `PostgreSQL (process ${postmaster.pid}) does not stop.`, {
        fix: `See ${files.logFile}.`,
      });
    }
  } else {
    await endLeftovers(files);
  }
  if (!existsSync(files.dir)) return true;
  const lock = await lockServer(files);
  if (!lock) return false;
  await rm(files.socketDir, { recursive: true, force: true }).finally(() => lock.close());
  return true;
}
