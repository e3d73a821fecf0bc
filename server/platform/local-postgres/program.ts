import { execFile, execFileSync } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { chmod, chown, mkdir } from "node:fs/promises";
import { delimiter, isAbsolute, join } from "node:path";
import { Problem } from "../model/problem.ts";

export interface ProgramOptions {
  /** Null or absent runs it as ourselves. */
  user?: ServerUser | null;
  env?: NodeJS.ProcessEnv;
}

/** For PostgreSQL's programs: none of the user's PG* variables, locale or secrets. */
export function cleanEnvironment(): NodeJS.ProcessEnv {
  const { PATH, TZ, LD_LIBRARY_PATH, NODE_ENV } = process.env;
  return { PATH, TZ, LD_LIBRARY_PATH, LC_ALL: "C", NODE_ENV };
}

/** Resolves to the standard output. A failure's message is what the program complained of. */
export function runProgram(file: string, args: string[], options: ProgramOptions = {}): Promise<string> {
  const settings = { cwd: "/", env: options.env ?? cleanEnvironment(), maxBuffer: 2 ** 26, ...options.user };
  return new Promise((resolve, reject) => {
    execFile(file, args, settings, (error, stdout, stderr) => {
      if (error) reject(new Error(stderr.trim() || error.message, { cause: error }));
      else resolve(stdout);
    });
  });
}

export function pathFolders(): string[] {
  return (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
}

export function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

export function findProgram(name: string): string | null {
  const candidates = pathFolders().map((folder) => join(folder, name));
  return candidates.find(isProgram) ?? null;
}

export interface ServerUser {
  uid: number;
  gid: number;
}

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

function lookUp(name: string): ServerUser | null {
  const id = (flag: string): number => Number(execFileSync("id", [flag, name], { stdio: "pipe" }));
  try {
    return { uid: id("-u"), gid: id("-g") };
  } catch {
    return null;
  }
}

let found: ServerUser | null = null;

/** Who runs a new cluster when we are root, which `postgres` refuses to be. Null means ourselves. */
export function serverUser(): ServerUser | null {
  if (!isRoot()) return null;
  found ??= lookUp("postgres") ?? lookUp("nobody");
  if (found) return found;
  throw new Problem("unavailable", "PostgreSQL cannot run as root, and there is no user to run it as.", {
    fix: "Run Leafwatch as an ordinary user, or create one with `useradd --system postgres`.",
  });
}

/** Creates a folder that only the server's user may enter. Fails if something is there already. */
export async function makeServerFolder(path: string, user: ServerUser | null): Promise<void> {
  await mkdir(path, { mode: 0o700 });
  await chmod(path, 0o700);
  if (user) await chown(path, user.uid, user.gid);
}
