import { execFile } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import type { ServerUser } from "./server-user.ts";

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
