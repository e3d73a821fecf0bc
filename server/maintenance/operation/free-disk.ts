import { stat, statfs } from "node:fs/promises";
import { join } from "node:path";
import { commandOf } from "../../platform/local-postgres/processes.ts";
import type { Disk, Situation } from "../model/situation.ts";
import { readFolders } from "../queries/maintained-indexes.ts";
import type { Site } from "./site.ts";

async function diskOf(folder: string): Promise<Disk> {
  const [{ dev }, { bavail, bsize }] = await Promise.all([stat(folder), statfs(folder)]);
  return { device: dev, freeBytes: bavail * bsize };
}

/** False if the host is certainly another machine, whose disks cannot be seen. */
export function mayBeThisMachine(host: string): boolean {
  return /^(\/|127\.|::1$|localhost$)/.test(host);
}

/** A loopback address may be a tunnel or a container's port, so our backend must be among this machine's processes. */
async function isOnThisMachine({ session }: Site): Promise<boolean> {
  if (!mayBeThisMachine(session.pinned.host ?? "")) return false;
  return (await commandOf(session.backend.pid).catch(() => "")).startsWith("postgres: ");
}

/** PostgreSQL has no function for free space. Null unless its folders can be seen from this process. */
export async function readDisks(site: Site, indexOid: number): Promise<Situation["disks"]> {
  if (!(await isOnThisMachine(site))) return null;
  const { data, tablespace } = await readFolders(site.watcher, indexOid);
  if (data === null) return null;
  try {
    const sort = await diskOf(data);
    // Only the server's own user can look inside the data folder.
    const wal = await diskOf(join(data, "pg_wal")).catch(() => null);
    return { index: tablespace === null ? sort : await diskOf(tablespace), sort, wal };
  } catch {
    return null;
  }
}
