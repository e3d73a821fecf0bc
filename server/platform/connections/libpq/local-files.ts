import type { Stats } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { errorCode } from "../../model/problem.ts";
import { invalid } from "./connection-keywords.ts";

/** The variables and folders of the user who runs a command. */
export interface UserEnvironment {
  env: NodeJS.ProcessEnv;
  workingDir: string;
  homeDir: string;
}

export interface LocalFile {
  path: string;
  bytes: Buffer;
  stats: Stats;
}

export interface LocalText extends LocalFile {
  text: string;
}

/** Null if there is no such file. `what` names it in errors, as in "service file". */
export async function readLocalFile(path: string, what: string): Promise<LocalFile | null> {
  try {
    return { path, stats: await stat(path), bytes: await readFile(path) };
  } catch (error) {
    const code = errorCode(error);
    if (code === "ENOENT" || code === "ENOTDIR") return null;
    throw invalid(`The ${what} ${path} cannot be read (${code}).`, "Check its path and its permissions.");
  }
}

export async function readLocalText(path: string, what: string): Promise<LocalText | null> {
  const file = await readLocalFile(path, what);
  try {
    return file && { ...file, text: new TextDecoder("utf-8", { fatal: true }).decode(file.bytes) };
  } catch {
    throw invalid(`The ${what} ${path} is not UTF-8 text.`, "Save it as UTF-8.");
  }
}
