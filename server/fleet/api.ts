import type { WatchedDatabase } from "../catalog/model/listing.ts";
import { listDatabases } from "../catalog/store/databases.ts";
import { electWatchers } from "../catalog/store/watchers.ts";
import {
  type ConnectionReport,
  type ConnectionTestRequest,
  connectionTestInput,
  type NewServer,
  newServerInput,
  type ServerChange,
  serverChangeInput,
} from "../clusters/model.ts";
import { clusterOf, electScanned, splitOff } from "../clusters/store/clusters.ts";
import { lockClusters } from "../clusters/store/locks.ts";
import {
  clusterIdOf,
  deleteServer,
  loadTarget,
  SERVER_VERSION,
  saveReport,
  serverNotFound,
} from "../clusters/store/servers.ts";
import { connectionFields } from "../platform/connections/libpq/connection-fields.ts";
import { parseConnectionString } from "../platform/connections/libpq/connection-string.ts";
import { type Connection, connectionStringInput } from "../platform/connections/model.ts";
import { connectionSource } from "../platform/connections/password-command.ts";
import { exportEndpoint, listExport } from "../platform/exports/endpoints.ts";
import type { Call } from "../platform/feature.ts";
import { forAdmin, forOperator, forViewer } from "../platform/http/endpoint.ts";
import { type Page, type PageQuery, pageQuery } from "../platform/model/paging.ts";
import { Problem } from "../platform/model/problem.ts";
import { withConsistentStore } from "../platform/store/consistent-read.ts";
import { despiteDeadlocks } from "../platform/store/store.ts";
import { cancelRuns, queueRun } from "../runs/store/runs.ts";
import { checkConnection } from "../sources/connection-report.ts";
import type { Server } from "./model/server.ts";
import {
  type ChangeQuery,
  changeQuery,
  type IndexChange,
  type TrendPoint,
  type TrendQuery,
  trendQuery,
} from "./model/trend.ts";
import {
  auditServer,
  refuseToForwardSecrets,
  SNAPSHOT,
  serverChanged,
  serverLeaving,
  serverRemoved,
  writeChange,
  writeNewServer,
} from "./server-writes.ts";
import { CHANGES, DATABASES, SERVERS, TREND } from "./sheets.ts";
import { listChanges } from "./store/changes.ts";
import { getFleetTotals, getServer, listServers } from "./store/servers.ts";
import { readTrend, updateTrendAfterRemoval } from "./store/trend.ts";

export async function getTrend({ store }: Call, query: TrendQuery): Promise<{ points: TrendPoint[] }> {
  const server = query.serverId === undefined ? null : await getServer(store.db, query.serverId);
  return { points: await readTrend(store.db, server?.cluster.id ?? null, query) };
}

async function listChangesBetween({ store }: Call, query: ChangeQuery): Promise<Page<IndexChange>> {
  if (query.serverId !== undefined) await getServer(store.db, query.serverId);
  return listChanges(store.db, query);
}

export async function addServer({ store, vault, actor }: Call, server: NewServer): Promise<Server> {
  return getServer(store.db, await store.db.$transaction((tx) => writeNewServer(tx, vault, actor, server)));
}

async function changeServer(call: Call, serverId: number, wanted: ServerChange): Promise<Server> {
  const { store, vault, actor } = call;
  await store.db.$transaction(async (tx) => {
    await lockClusters(tx, serverId);
    await writeChange(tx, vault, actor, await getServer(tx, serverId), wanted);
  });
  const server = await getServer(store.db, serverId);
  await serverChanged.emit(call, server);
  return server;
}

export async function removeServer(call: Call, serverId: number): Promise<void> {
  const { store, actor } = call;
  const server = await getServer(store.db, serverId);
  await despiteDeadlocks(store, async (tx) => {
    await lockClusters(tx, serverId);
    await serverLeaving.emit(call, tx, serverId);
    const cluster = await clusterOf(tx, serverId);
    await auditServer(tx, actor, "remove-server", serverId);
    if (cluster?.members.length === 1) await electWatchers(tx, cluster.id, { leavingServerId: serverId });
    await deleteServer(tx, serverId);
    await updateTrendAfterRemoval(tx);
    await electScanned(tx, cluster?.id ?? 0);
  });
  await serverRemoved.emit(call, server);
}

async function splitServer(call: Call, serverId: number): Promise<Server> {
  const { store, actor } = call;
  await store.db.$transaction(async (tx) => {
    await lockClusters(tx, serverId);
    const cluster = await clusterOf(tx, serverId);
    const member = cluster?.members.find((one) => one.serverId === serverId);
    if (!cluster || !member) throw serverNotFound(serverId);
    if (cluster.members.length === 1)
      throw new Problem("conflict", "This server shares its history with no other.");
    await serverLeaving.emit(call, tx, serverId);
    await cancelRuns(tx, { serverId });
    await splitOff(tx, member);
    await auditServer(tx, actor, "split-server", serverId);
    await electScanned(tx, cluster.id);
    if (!member.paused) await queueRun(tx, { ...SNAPSHOT, serverId });
  });
  return getServer(store.db, serverId);
}

export async function testServer(
  { store, vault, passwordCommand, signal }: Call,
  serverId: number,
): Promise<ConnectionReport> {
  const { connection, readsStatements } = await loadTarget(store.db, vault, serverId);
  const report = await checkConnection(
    connectionSource(connection, passwordCommand),
    signal,
    readsStatements,
  );
  await saveReport(store.db, serverId, report);
  return report;
}

async function testConnection(
  { store, vault, passwordCommand, signal }: Call,
  request: ConnectionTestRequest,
): Promise<ConnectionReport> {
  const { connection, serverId } = request;
  let { password, sslKey } = connection;
  let { readsStatements } = request;
  if (serverId !== undefined) {
    const server = await getServer(store.db, serverId);
    const shown = server.connection;
    readsStatements ??= server.readsStatements;
    refuseToForwardSecrets(shown, connection);
    const borrows =
      (password === undefined && shown.hasPassword) || (sslKey === undefined && shown.hasSslKey);
    const stored = borrows ? (await loadTarget(store.db, vault, serverId)).connection : null;
    if (password === undefined) password = stored?.password;
    if (sslKey === undefined) sslKey = stored?.sslKey;
  }
  return checkConnection(
    connectionSource({ ...connection, password: password ?? null, sslKey: sslKey ?? null }, passwordCommand),
    signal,
    readsStatements,
  );
}

export function readConnectionString(text: string): Partial<Connection> {
  const parameters = parseConnectionString(text);
  // Null tells a form to drop the CA certificate that it holds.
  const trustsSystem = parameters.get("sslrootcert") === "system";
  return { ...connectionFields(parameters), ...(trustsSystem && { sslRootCertificate: null }) };
}

const serverPage = ({ store }: Call, query: PageQuery): Promise<Page<Server>> => listServers(store.db, query);

async function databasePage(
  { store }: Call,
  serverId: number,
  query: PageQuery,
): Promise<Page<WatchedDatabase>> {
  return listDatabases(store.db, await clusterIdOf(store.db, serverId), query);
}

export const fleetEndpoints = {
  getFleetTotals: forViewer(
    "GET /fleet",
    "Totals over all servers, with the space that rebuilds have reclaimed",
    ({ store }) => getFleetTotals(store.db),
  ),
  getTrend: forViewer("GET /trend", "The totals over time", getTrend, { query: trendQuery }),
  listChanges: forViewer(
    "GET /changes",
    "The indexes that changed between two dates, the largest changes first",
    // It compares every index of the fleet, so it is worth stopping when its client has gone.
    (call, query) =>
      withConsistentStore(call.store, (store) => listChangesBetween({ ...call, store }, query), call.signal),
    { query: changeQuery },
  ),
  listServers: forViewer("GET /servers", "List servers", serverPage, { query: pageQuery }),
  addServer: forAdmin("POST /servers", "Add a server, and start its first snapshot", addServer, {
    status: 201,
    body: newServerInput,
  }),
  getServer: forViewer("GET /servers/{id}", "One server", ({ store }, id) => getServer(store.db, id), {
    versioned: SERVER_VERSION,
  }),
  changeServer: forAdmin("PATCH /servers/{id}", "Edit or pause a server", changeServer, {
    body: serverChangeInput,
    versioned: SERVER_VERSION,
  }),
  removeServer: forAdmin(
    "DELETE /servers/{id}",
    "Remove a server. The last of a cluster takes the history with it",
    removeServer,
  ),
  splitServer: forAdmin(
    "POST /servers/{id}/split",
    "Give a restored copy a cluster and a history of its own",
    splitServer,
  ),
  listDatabases: forViewer(
    "GET /servers/{id}/databases",
    "A server's databases, each with its source and totals",
    databasePage,
    { query: pageQuery },
  ),
  testServer: forOperator("POST /servers/{id}/test", "Test a stored connection", testServer),
  testConnection: forAdmin("POST /connection-tests", "Test a connection without storing it", testConnection, {
    body: connectionTestInput,
  }),
  readConnectionString: forAdmin(
    "POST /connection-strings",
    "The fields that a connection string names",
    async (_, text) => readConnectionString(text),
    { body: connectionStringInput.transform(({ text }) => text) },
  ),
  exportServers: listExport("GET /servers/export", "Export the servers", SERVERS, serverPage),
  exportDatabases: listExport(
    "GET /servers/{id}/databases/export",
    "Export a server's databases",
    DATABASES,
    databasePage,
  ),
  // The trend is worked out for `maxPoints` moments, so it has no rows of its own to give in full.
  exportTrend: exportEndpoint(
    "GET /trend/export",
    "Export the totals over time",
    TREND,
    async (frozen, query) => [(await getTrend(frozen, query)).points],
    trendQuery,
  ),
  exportChanges: listExport(
    "GET /changes/export",
    "Export changes",
    CHANGES,
    listChangesBetween,
    changeQuery,
  ),
};
