import type { Context } from "../api/context.ts";
import { electWatchers } from "../catalog/store/watchers.ts";
import type {
  ConnectionReport,
  ConnectionTestRequest,
  NewServer,
  Server,
  ServerChange,
} from "../clusters/model/settings.ts";
import { clusterOf, electScanned, splitOff } from "../clusters/store/clusters.ts";
import { lockClusters } from "../clusters/store/locks.ts";
import { deleteServer, loadTarget, saveReport, serverNotFound } from "../clusters/store/servers.ts";
import { refuseWhileOperating } from "../maintenance/store/operations.ts";
import { connectionFields } from "../platform/connections/libpq/connection-fields.ts";
import { parseConnectionString } from "../platform/connections/libpq/connection-string.ts";
import type { Connection } from "../platform/connections/model.ts";
import { connectionSource } from "../platform/connections/password-command.ts";
import type { Actor } from "../platform/model/access.ts";
import { Problem } from "../platform/model/problem.ts";
import { despiteDeadlocks } from "../platform/store/store.ts";
import { cancelRuns, queueRun } from "../runs/store/runs.ts";
import { checkConnection } from "../sources/connection-report.ts";
import {
  auditServer,
  refuseToForwardSecrets,
  SNAPSHOT,
  writeChange,
  writeNewServer,
} from "./server-writes.ts";
import { getServer } from "./store/servers.ts";

export async function addServer({ store, vault }: Context, actor: Actor, server: NewServer): Promise<Server> {
  return getServer(store.db, await store.db.$transaction((tx) => writeNewServer(tx, vault, actor, server)));
}

export async function changeServer(
  { store, vault, demo }: Context,
  actor: Actor,
  serverId: number,
  wanted: ServerChange,
): Promise<Server> {
  await store.db.$transaction(async (tx) => {
    await lockClusters(tx, serverId);
    await writeChange(tx, vault, actor, await getServer(tx, serverId), wanted);
  });
  const server = await getServer(store.db, serverId);
  if (server.isDemo) demo.setPaused(server.paused);
  return server;
}

export async function removeServer({ store, demo }: Context, actor: Actor, serverId: number): Promise<void> {
  const { isDemo } = await getServer(store.db, serverId);
  await despiteDeadlocks(store, async (tx) => {
    await lockClusters(tx, serverId);
    await refuseWhileOperating(tx, serverId);
    const cluster = await clusterOf(tx, serverId);
    await auditServer(tx, actor, "remove-server", serverId);
    if (cluster?.members.length === 1) await electWatchers(tx, cluster.id, { leavingServerId: serverId });
    await deleteServer(tx, serverId);
    await electScanned(tx, cluster?.id ?? 0);
  });
  if (isDemo) await demo.delete();
}

export async function splitServer({ store }: Context, actor: Actor, serverId: number): Promise<Server> {
  await store.db.$transaction(async (tx) => {
    await lockClusters(tx, serverId);
    const cluster = await clusterOf(tx, serverId);
    const member = cluster?.members.find((one) => one.serverId === serverId);
    if (!cluster || !member) throw serverNotFound(serverId);
    if (cluster.members.length === 1)
      throw new Problem("conflict", "This server shares its history with no other.");
    await refuseWhileOperating(tx, serverId);
    await cancelRuns(tx, { serverId });
    await splitOff(tx, member);
    await auditServer(tx, actor, "split-server", serverId);
    await electScanned(tx, cluster.id);
    if (!member.paused) await queueRun(tx, { ...SNAPSHOT, serverId });
  });
  return getServer(store.db, serverId);
}

export async function testServer(
  { store, vault, passwordCommand, signal }: Context,
  serverId: number,
): Promise<ConnectionReport> {
  const { connection } = await loadTarget(store.db, vault, serverId);
  const report = await checkConnection(connectionSource(connection, passwordCommand), signal);
  await saveReport(store.db, serverId, report);
  return report;
}

export async function testConnection(
  { store, vault, passwordCommand, signal }: Context,
  request: ConnectionTestRequest,
): Promise<ConnectionReport> {
  const { connection, serverId } = request;
  let { password, sslKey } = connection;
  if (serverId !== undefined) {
    const shown = (await getServer(store.db, serverId)).connection;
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
  );
}

export function readConnectionString(text: string): Partial<Connection> {
  const parameters = parseConnectionString(text);
  // Null tells a form to drop the CA certificate that it holds.
  const trustsSystem = parameters.get("sslrootcert") === "system";
  return { ...connectionFields(parameters), ...(trustsSystem && { sslRootCertificate: null }) };
}
