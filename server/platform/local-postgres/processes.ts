import { existsSync } from "node:fs";
import { readdir, readFile, readlink } from "node:fs/promises";
import { errorCode } from "../model/problem.ts";
import { runProgram } from "./program.ts";

export interface RunningProcess {
  pid: number;
  command: string;
}

// Slim containers have no `ps`, and macOS has no /proc.
const HAS_PROC = existsSync("/proc/self/cmdline");

/** The command line, joined by spaces. Empty for a process that is gone or a zombie. */
export async function commandOf(pid: number): Promise<string> {
  if (!HAS_PROC) {
    const env = { ...process.env, LC_ALL: "en_US.UTF-8" };
    return runProgram("ps", ["-ww", "-o", "args=", "-p", String(pid)], { env }).catch(() => "");
  }
  try {
    return (await readFile(`/proc/${pid}/cmdline`, "utf8")).replaceAll("\0", " ");
  } catch (error) {
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ESRCH") return "";
    throw error;
  }
}

/** Tells a process from a later one with the same id. Null for one that is gone. */
export async function startMarkOf(pid: number): Promise<string | null> {
  if (!HAS_PROC) return runProgram("ps", ["-o", "lstart=", "-p", String(pid)]).catch(() => null);
  const stat = await readFile(`/proc/${pid}/stat`, "utf8").catch(() => "");
  // The fields follow the program's name, which may hold anything.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fields[0] === "Z" ? null : (fields[19] ?? null);
}

/** A process id means something only to processes that get the same answer here. */
export function pidNamespace(): Promise<string> {
  return readlink("/proc/self/ns/pid").catch(() => "");
}

export async function listProcesses(): Promise<RunningProcess[]> {
  if (!HAS_PROC) {
    const table = await runProgram("ps", ["-axww", "-o", "pid=,args="]);
    return [...table.matchAll(/^ *(\d+) (.*)$/gm)].map(([, pid, command = ""]) => ({
      pid: Number(pid),
      command,
    }));
  }
  const processes: RunningProcess[] = [];
  for (const pid of (await readdir("/proc")).map(Number).filter(Number.isInteger)) {
    processes.push({ pid, command: await commandOf(pid).catch(() => "") });
  }
  return processes;
}

export function signalProcess(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (errorCode(error) !== "ESRCH") throw error;
  }
}
