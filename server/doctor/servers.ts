import pLimit from "p-limit";
import { lacksSnapshots } from "../alerts/sources/servers.ts";
import { readSnapshotStates } from "../alerts/store/watches.ts";
import { listDatabases } from "../catalog/store/databases.ts";
import { chooseServer } from "../fleet/command/servers.ts";
import type { Server } from "../fleet/model/server.ts";
import { allServers } from "../fleet/store/servers.ts";
import { readPendingCleanUps } from "../maintenance/store/operations.ts";
import { longestConnectSeconds } from "../platform/connections/model.ts";
import { formatCounted, formatNames } from "../platform/format/quantities.ts";
import { formatAge } from "../platform/format/times.ts";
import { EVERYTHING } from "../platform/model/paging.ts";
import type { StoreSettings } from "../platform/settings.ts";
import { presentKey } from "../platform/store/key/key.ts";
import { createVault, generateKey } from "../platform/store/key/vault.ts";
import type { Queries, Store } from "../platform/store/store.ts";
import { showProgress } from "../platform/terminal/terminal.ts";
import { attempt, type DoctorCheck, failed, failure, inTime, ok, skipped, warning } from "./checks.ts";
import type { Report } from "./report.ts";
import { type Access, contactServer } from "./server-contact.ts";

const UNSEEN = "TLS, privileges, the extension and the maintenance login need a connection.";
const MOST_DATABASES = 5;
/** Fewer than the store has connections. */
const AT_ONCE = 8;

async function checkContact(access: Access, server: Server): Promise<DoctorCheck[]> {
  try {
    return await inTime(contactServer(access, server), longestConnectSeconds(server.connection));
  } catch (error) {
    if (server.isDemo) return [skipped("connection", "The demo's server runs only with the dashboard.")];
    // A server may well have been paused because it is down.
    const status = server.paused ? "warning" : "failed";
    return [{ ...failure("connection", error), status }, skipped("privileges", UNSEEN)];
  }
}

async function checkSnapshots(db: Queries, { id, lastRun }: Server): Promise<DoctorCheck> {
  const [pulse] = await readSnapshotStates(db, id);
  if (!pulse) return skipped("snapshots", "It is paused.");
  const now = new Date();
  const last = pulse.snapshotAt
    ? `The last good snapshot ended ${formatAge(pulse.snapshotAt.toISOString(), now.getTime())}.`
    : "No snapshot has succeeded yet.";
  const cause = lastRun?.status === "failed" ? ` The last one failed: ${lastRun.error}` : "";
  const fix = cause
    ? `Fix that, and run \`leafwatch snapshot ${id}\`.`
    : "Keep `leafwatch serve` or a worker running, and look at the server's runs.";
  if (lacksSnapshots(pulse, now)) return failed("snapshots", `Snapshots have stopped. ${last}${cause}`, fix);
  if (cause) return warning("snapshots", last + cause, fix);
  return pulse.snapshotAt ? ok("snapshots", last) : skipped("snapshots", last);
}

/** As the last snapshot found them. They belong to the cluster, so only its scanned node tells of them. */
async function checkDatabases(db: Queries, { cluster, connection }: Server): Promise<DoctorCheck[]> {
  const watched = (await listDatabases(db, cluster.id, EVERYTHING)).items.filter(
    ({ isWatched }) => isWatched,
  );
  const unread = watched.filter(({ problem }) => problem !== null);
  const lesser = watched.filter(
    ({ name, problem, checks }) =>
      problem === null && name !== connection.database && checks.some(({ status }) => status !== "ok"),
  );
  const names = (some: typeof watched): string =>
    formatNames(
      some.map(({ name }) => `"${name}"`),
      MOST_DATABASES,
    );
  const found = [
    unread[0] &&
      warning(
        "databases",
        `The last snapshot could not list ${names(unread)}. ${unread[0].problem}`,
        "Give the role access to those databases, or exclude them in the server's settings.",
      ),
    lesser[0] &&
      warning(
        "databases",
        `The last snapshot lacked an extension or a grant in ${names(lesser)}.`,
        "The server's page has the commands for each database.",
      ),
  ].filter((check) => check !== undefined);
  if (found.length > 0 || watched.length === 0) return found;
  return [ok("databases", `${formatCounted(watched.length, "database")} watched, and none was refused.`)];
}

async function checkCleanUps(db: Queries, { id }: Server): Promise<DoctorCheck[]> {
  const pending = (await readPendingCleanUps(db)).filter(({ serverId }) => serverId === id);
  if (pending.length === 0) return [ok("clean-ups", "None is pending.")];
  return pending.map(({ operationId, database, summary, statement }) =>
    warning(
      "clean-ups",
      `Operation ${operationId} is not cleaned up yet. ${summary ?? ""}`.trim(),
      `A running worker keeps trying.${statement ? ` To do it by hand, run this in "${database}" on the primary.` : ""}`,
      statement ? [{ language: "sql", text: statement }] : [],
    ),
  );
}

async function checkServer(access: Access, server: Server): Promise<DoctorCheck[]> {
  const { db } = access.store;
  const member = server.cluster.members.find(({ serverId }) => serverId === server.id);
  return [
    ...(await checkContact(access, server)),
    ...(member?.isScanned ? await attempt("databases", () => checkDatabases(db, server)) : []),
    ...(member?.warning ? [warning("cluster", "It may not belong to its cluster.", member.warning)] : []),
    ...(await attempt("snapshots", () => checkSnapshots(db, server))),
    ...(await attempt("clean-ups", () => checkCleanUps(db, server))),
  ];
}

/** Where there is no key, one that opens nothing stands in: a server without a password needs none. */
function accessTo(store: Store, settings: StoreSettings): Access {
  const { passwordCommand = null } = settings;
  return { store, passwordCommand, vault: createVault(presentKey(settings) ?? generateKey()) };
}

function checkEach(access: Access, chosen: Server[]): Promise<Report["servers"]> {
  let doneCount = 0;
  return pLimit(AT_ONCE).map(chosen, async (server) => {
    showProgress(`${doneCount} of ${chosen.length} servers, checking ${server.name}`);
    const checks = await checkServer(access, server);
    doneCount += 1;
    return { id: server.id, name: server.name, checks };
  });
}

export async function checkServers(
  store: Store,
  settings: StoreSettings,
  wanted: string | undefined,
): Promise<Omit<Report, "status">> {
  try {
    const all = await inTime(allServers(store.db));
    const chosen = wanted === undefined ? all : [chooseServer(all, wanted)];
    return {
      checks: [ok("servers", `${formatCounted(all.length, "server is", "servers are")} registered.`)],
      servers: await checkEach(accessTo(store, settings), chosen),
    };
  } catch (error) {
    return { checks: [failure("servers", error)], servers: [] };
  }
}
