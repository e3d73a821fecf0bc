import type { CatalogDatabase } from "../../catalog/model/listing.ts";
import { isSameInstance, type NodeFacts } from "../../clusters/model.ts";
import { type ReplicationKind, readNodeFacts, readReplicationKind } from "../../clusters/queries/node.ts";
import { Link } from "../../platform/connections/link.ts";
import { readsAllStats } from "../queries/other-sessions.ts";
import { type MaintenanceSession, openMaintenanceSession } from "../queries/session.ts";
import type { Logins } from "./plan.ts";

/** The connection that works, and the one that watches it. */
export interface Site {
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
): Promise<Pick<Site, "watcher" | "seesAll">> {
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

export async function openSite(
  logins: Logins,
  database: CatalogDatabase,
  signal?: AbortSignal,
): Promise<Site> {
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
