import { stat, statfs } from "node:fs/promises";
import { join } from "node:path";
import type { CatalogDatabase } from "../../catalog/model/listing.ts";
import { isSameInstance, type NodeFacts } from "../../clusters/model.ts";
import { type ReplicationKind, readNodeFacts, readReplicationKind } from "../../clusters/queries/node.ts";
import { Link } from "../../platform/connections/link.ts";
import { commandOf } from "../../platform/local-postgres/processes.ts";
import type { Disk, ServerConditions } from "../model/server-state.ts";
import { readFolders } from "../queries/indexes.ts";
import { readsAllStats } from "../queries/other-sessions.ts";
import { type MaintenanceSession, openMaintenanceSession } from "../queries/session.ts";
import type { Logins } from "./plan.ts";

/** The connection that works, and the one that watches it. */
export interface OperationConnections {
  session: MaintenanceSession;
  watcher: Link;
  node: NodeFacts;
  replication: ReplicationKind;
  /** Whether the watcher can see other roles' sessions, and standbys' positions. */
  seesAll: boolean;
  close(): Promise<void>;
}

/** The watcher must outlast a cancel, to see what became of it. */
const NEVER = new AbortController().signal;

/** The monitoring login watches only where it sees more than the maintenance login would. */
async function chooseWatcher(
  { monitor, maintenance }: Logins,
  database: CatalogDatabase,
  { login, pinned }: MaintenanceSession,
  node: NodeFacts,
): Promise<Pick<OperationConnections, "watcher" | "seesAll">> {
  if (!login.readsAllStats && monitor !== maintenance) {
    const watcher = new Link(monitor, NEVER);
    await watcher.use(database);
    const suits = async (): Promise<boolean> =>
      (await readsAllStats(watcher)) && isSameInstance(await readNodeFacts(watcher), node) === true;
    if (await suits().catch(() => false)) return { watcher, seesAll: true };
    await watcher.close();
  }
  const watcher = new Link(async () => ({ ...(await maintenance()), ...pinned }), NEVER);
  await watcher.use(database);
  return { watcher, seesAll: login.readsAllStats };
}

export async function openConnections(
  logins: Logins,
  database: CatalogDatabase,
  signal?: AbortSignal,
): Promise<OperationConnections> {
  const connection = await logins.maintenance();
  const session = await openMaintenanceSession(
    { ...connection, database: database.isEntry ? connection.database : database.name },
    signal,
  );
  try {
    const node = await readNodeFacts(session);
    const replication = await readReplicationKind(session);
    const { watcher, seesAll } = await chooseWatcher(logins, database, session, node);
    return {
      session,
      watcher,
      node,
      replication,
      seesAll,
      close: () => session.close().finally(() => watcher.close()),
    };
  } catch (error) {
    await session.close();
    throw error;
  }
}

async function diskOf(folder: string): Promise<Disk> {
  const [{ dev }, { bavail, bsize }] = await Promise.all([stat(folder), statfs(folder)]);
  return { device: dev, freeBytes: bavail * bsize };
}

/** False if the host is certainly another machine, whose disks cannot be seen. */
export function mayBeThisMachine(host: string): boolean {
  return /^(\/|127\.|::1$|localhost$)/.test(host);
}

/** A loopback address may be a tunnel or a container's port, so our backend must be among this machine's processes. */
async function isOnThisMachine({ session }: OperationConnections): Promise<boolean> {
  if (!mayBeThisMachine(session.pinned.host ?? "")) return false;
  return (await commandOf(session.backend.pid).catch(() => "")).startsWith("postgres: ");
}

/** PostgreSQL has no function for free space. Null unless its folders can be seen from this process. */
export async function readDisks(
  connections: OperationConnections,
  indexOid: number,
): Promise<ServerConditions["disks"]> {
  if (!(await isOnThisMachine(connections))) return null;
  const { data, tablespace } = await readFolders(connections.watcher, indexOid);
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
