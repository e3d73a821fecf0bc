import type { CatalogIndex } from "../catalog/model/listing.ts";
import { ownScanLedger } from "../catalog/store/own-scans.ts";
import { findWriter } from "../clusters/membership.ts";
import { clusterOf } from "../clusters/store/clusters.ts";
import { loadTarget } from "../clusters/store/servers.ts";
import { forecastStored } from "../forecast/store.ts";
import type { WatchedIndex } from "../indexes/model.ts";
import type { Connection } from "../platform/connections/model.ts";
import { connectionSource } from "../platform/connections/password-command.ts";
import type { Services } from "../platform/feature.ts";
import { Problem } from "../platform/model/problem.ts";
import type { Queries } from "../platform/store/store.ts";
import { inForce } from "../thresholds/model.ts";
import { readIndexThresholds } from "../thresholds/store.ts";
import { failed } from "./checks/results.ts";
import type { BuildOrder, IndexOperationRequest, Operation, SafetyCheck } from "./model/operation.ts";
import type { Maintenance, Policy } from "./model/settings.ts";
import { type BuildPlan, type Logins, type OperationPlan, toPrimary } from "./operation/plan.ts";
import { INDEX_IS_GONE, windowAround } from "./policy-rules.ts";
import { readBestStates } from "./store/best-states.ts";
import { readDistrusted } from "./store/distrusted.ts";
import { readTimings } from "./store/operations.ts";
import { loadMaintenancePassword, readMaintenance, readPause } from "./store/settings.ts";

// Builds an operation's logins and plan from the store.

/** The primary of a server's cluster. Where none is known, the server itself, whose checks will say what is wrong. */
export async function primaryOf(db: Queries, serverId: number): Promise<number> {
  const cluster = await clusterOf(db, serverId);
  return (cluster && findWriter(cluster.members, cluster.systemIdentifier)?.serverId) ?? serverId;
}

export async function permissionChecks(db: Queries, { enabled }: Maintenance): Promise<SafetyCheck[]> {
  const { paused, actor } = await readPause(db);
  return [
    !enabled &&
      failed(
        "enabled",
        "Maintenance is not allowed on this server.",
        "Enable maintenance in the settings of the primary.",
      ),
    paused && failed("paused", `All maintenance has been paused by ${actor}.`, "Resume it first."),
  ].filter((check) => check !== false);
}

/** The monitoring host's TLS name and client certificate are not used with another host. */
function overlay(
  connection: Connection,
  login: NonNullable<Maintenance["login"]>,
  database: string,
): Connection {
  const { user, host, port } = login;
  const isElsewhere = host !== null && host !== connection.host;
  return {
    ...{ ...connection, user, port: port ?? connection.port },
    ...(host !== null && { host, otherHosts: [] }),
    ...(isElsewhere && { sslHostName: null, sslCertificate: null, sslKey: null }),
    // Behind a pooler, the connection's own database may be an alias.
    ...((host !== null || port !== null) && { database }),
  };
}

export async function loadLogins(
  services: Pick<Services, "store" | "vault" | "passwordCommand">,
  serverId: number,
  database: string,
): Promise<Logins> {
  const { store, vault, passwordCommand } = services;
  const connection = toPrimary((await loadTarget(store.db, vault, serverId)).connection);
  const monitor = connectionSource(connection, passwordCommand);
  const { login } = await readMaintenance(store.db, serverId);
  if (!login) return { monitor, maintenance: monitor };
  const password = await loadMaintenancePassword(store.db, vault, serverId);
  return {
    monitor,
    maintenance: connectionSource({ ...overlay(connection, login, database), password }, passwordCommand),
  };
}

/** The policy may have been turned off since it queued the operation. */
function policyTerms(policy: Policy | null): OperationPlan["policy"] {
  if (!policy) return { includeUnique: false, windowMs: Number.POSITIVE_INFINITY };
  const { opensAt, closesAt } = windowAround(policy.window, new Date());
  return { includeUnique: policy.includeUnique, windowMs: closesAt.getTime() - opensAt.getTime() };
}

export async function loadPlan(
  { store: { db }, vault }: Services,
  serverId: number,
  index: WatchedIndex,
  {
    kind,
    stopAt,
    minGainPercent,
    partitions,
    trigger,
  }: IndexOperationRequest & Partial<Pick<Operation, "trigger">>,
): Promise<OperationPlan> {
  const { budget, checksDeadRows } = await loadTarget(db, vault, serverId);
  const maintenance = await readMaintenance(db, serverId);
  const thresholds = inForce(await readIndexThresholds(db, index.id));
  function choose(indexes: CatalogIndex[]): CatalogIndex {
    const found = indexes.find(({ schema, name }) => schema === index.schema && name === index.name);
    if (found) return found;
    throw new Problem("conflict", `${index.schema}.${index.name} ${INDEX_IS_GONE}`, {
      fix: "Take a new snapshot.",
    });
  }
  return {
    ownScans: ownScanLedger(db, serverId),
    ...{ kind, stopAt, minGainPercent, partitions, database: index.database, choose, budget, checksDeadRows },
    limits: maintenance.limits,
    ...(trigger === "policy" && { policy: policyTerms(maintenance.policy) }),
    bestStates: await readBestStates(db, index.id),
    timings: await readTimings(db, serverId, index, kind),
    outlook: (await forecastStored(db, index, thresholds)).rebuild,
    findDistrusted: (indexes) => readDistrusted(db, index.id, indexes),
    checks: await permissionChecks(db, maintenance),
  };
}

export async function loadBuildPlan(
  { store: { db }, vault }: Services,
  { serverId, database, stopAt }: Pick<Operation, "serverId" | "database" | "stopAt">,
  order: BuildOrder,
): Promise<BuildPlan> {
  const { budget, checksDeadRows } = await loadTarget(db, vault, serverId);
  const maintenance = await readMaintenance(db, serverId);
  const { accessMethod } = order.index;
  return {
    ...{ kind: "build", order, stopAt, minGainPercent: null, database, budget, checksDeadRows },
    limits: maintenance.limits,
    timings: await readTimings(db, serverId, { id: 0, accessMethod, parent: null }, "build"),
    checks: await permissionChecks(db, maintenance),
  };
}
