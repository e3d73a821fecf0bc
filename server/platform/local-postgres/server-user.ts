import { execFileSync } from "node:child_process";
import { chmod, chown, mkdir } from "node:fs/promises";
import { Problem } from "../model/problem.ts";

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
