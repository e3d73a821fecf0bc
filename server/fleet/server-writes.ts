import { isDeepStrictEqual } from "node:util";
import { changesBetween } from "../audit/changes.ts";
import type { AuditAction, SettingChange } from "../audit/model.ts";
import { audit } from "../audit/store.ts";
import { markUnjudged } from "../catalog/store/databases.ts";
import { electWatchers } from "../catalog/store/watchers.ts";
import type { NewServer, ServerChange } from "../clusters/model.ts";
import { electScanned } from "../clusters/store/clusters.ts";
import { insertServer, updateServer } from "../clusters/store/servers.ts";
import { formatLogin } from "../platform/connections/format.ts";
import type { Address, ConnectionInput } from "../platform/connections/model.ts";
import { defineEvent } from "../platform/feature.ts";
import type { Actor } from "../platform/model/access.ts";
import { fieldProblem } from "../platform/model/problem.ts";
import type { Vault } from "../platform/store/key/vault.ts";
import type { Queries } from "../platform/store/store.ts";
import { cancelRuns, queueRun } from "../runs/store/runs.ts";
import { type Server, scannedInstead } from "./model/server.ts";
import { withoutSecrets } from "./server-settings.ts";

// Adding and changing a server, as steps of the caller's transaction.

/** After a change to a server's settings has been committed. */
export const serverChanged = defineEvent<[server: Server]>();
/** In the transaction that takes a server out of its cluster, or removes it. A listener refuses that by throwing. */
export const serverLeaving = defineEvent<[tx: Queries, serverId: number]>();
export const serverRemoved = defineEvent<[server: Server]>();

export const SNAPSHOT = { kind: "snapshot", trigger: "request", indexId: null } as const;

export function auditServer(
  tx: Queries,
  actor: Actor,
  action: AuditAction,
  serverId: number,
  detail?: string,
  changes?: SettingChange[],
): Promise<void> {
  return audit(tx, { actor: actor.name, action, serverId, outcome: "succeeded", detail, changes });
}

export async function writeNewServer(
  tx: Queries,
  vault: Vault,
  actor: Actor,
  server: NewServer,
): Promise<number> {
  const serverId = await insertServer(tx, vault, server);
  await auditServer(tx, actor, "add-server", serverId, `At ${formatLogin(server.connection)}.`);
  if (!server.paused) await queueRun(tx, { ...SNAPSHOT, serverId });
  return serverId;
}

/** The name in TLS counts, since some clouds pick the server by it. */
function destination({ host, port, user, otherHosts, sslHostName }: Address): unknown {
  return { host, port, user, otherHosts, sslHostName };
}

/** Otherwise anyone who can edit a server could have its secrets used with a host of their own. */
export function refuseToForwardSecrets(stored: Server["connection"], wanted: ConnectionInput): void {
  if (isDeepStrictEqual(destination(stored), destination(wanted))) return;
  const secrets = [
    { field: "password", name: "password", isStored: stored.hasPassword, fix: "Type it again." },
    { field: "sslKey", name: "client key", isStored: stored.hasSslKey, fix: "Paste it again." },
  ] as const;
  for (const { field, name, isStored, fix } of secrets) {
    if (!isStored || wanted[field] !== undefined) continue;
    const message = `The stored ${name} is not sent to another host, port or role.`;
    throw fieldProblem(`connection.${field}`, message, fix);
  }
}

/** Forms send every field. Saving one that did not change must not restart a schedule or end a run. */
function whatChanges(server: Server, change: ServerChange): ServerChange {
  const current: Record<string, unknown> = { ...server, connection: withoutSecrets(server.connection) };
  return Object.fromEntries(
    Object.entries(change).filter(([field, value]) => !isDeepStrictEqual(value, current[field])),
  );
}

/** The caller has called `lockClusters`, and has read `server` since. */
export async function writeChange(
  tx: Queries,
  vault: Vault,
  actor: Actor,
  server: Server,
  wanted: ServerChange,
): Promise<void> {
  const serverId = server.id;
  const change = whatChanges(server, wanted);
  const paused = change.paused ?? server.paused;
  if (change.connection) refuseToForwardSecrets(server.connection, change.connection);
  await updateServer(tx, vault, serverId, change);
  const changed = Object.keys(change).map((field) => field.replace(/[A-Z]/g, " $&").toLowerCase());
  const address = change.connection ? ` At ${formatLogin(change.connection)}.` : "";
  const detail = `Changed: ${changed.join(", ")}.${address}`;
  if (changed.length > 0)
    await auditServer(tx, actor, "change-server", serverId, detail, changesBetween(server, change));
  if (change.paused || change.connection) await cancelRuns(tx, { serverId });
  if (change.connection && !scannedInstead(server)) await markUnjudged(tx, server.cluster.id);
  if ((change.connection || change.databases || change.readsStatements) && !paused)
    await queueRun(tx, { ...SNAPSHOT, serverId });
  await electScanned(tx, server.cluster.id);
  await electWatchers(tx, server.cluster.id);
}
