import type { Context } from "../api/context.ts";
import { audit, listAudit } from "../audit/store.ts";
import { lockClusters } from "../clusters/store/locks.ts";
import { loadTarget } from "../clusters/store/servers.ts";
import type { WatchedIndex } from "../indexes/model.ts";
import { getIndex } from "../indexes/store/indexes.ts";
import type { OperationsApi } from "../model/operations-api.ts";
import { longestConnectSeconds } from "../platform/connections/model.ts";
import type { Actor } from "../platform/model/access.ts";
import { Problem } from "../platform/model/problem.ts";
import type { Queries } from "../platform/store/store.ts";
import { refusalOf } from "./checks/check.ts";
import type { Operation, OperationPreview, OperationRequest } from "./model/operation.ts";
import type { Maintenance, MaintenanceInput, MaintenancePause } from "./model/settings.ts";
import { previewOperation } from "./operation/preview.ts";
import { loadLogins, loadPlan, permissionChecks, primaryOf } from "./operation-plan.ts";
import { planPolicy, stopRevoked } from "./policies.ts";
import { cancelOperations, getOperation, listOperations, queueOperation } from "./store/operations.ts";
import { readMaintenance, readPause, saveMaintenance, savePause } from "./store/settings.ts";

const PREVIEW_TIMEOUT_MS = 120_000;

async function locate(db: Queries, indexId: number): Promise<{ index: WatchedIndex; serverId: number }> {
  const index = await getIndex(db, indexId);
  if (index.droppedAt) throw new Problem("conflict", "This index has been dropped.");
  if (!index.isWatched) throw new Problem("conflict", "This index's database is no longer watched.");
  return { index, serverId: await primaryOf(db, index.serverId) };
}

async function preview(
  context: Context,
  indexId: number,
  request: OperationRequest,
): Promise<OperationPreview> {
  const { index, serverId } = await locate(context.store.db, indexId);
  const logins = await loadLogins(context, serverId, index.database);
  const plan = await loadPlan(context, serverId, index, request);
  const { connection } = await loadTarget(context.store.db, context.vault, serverId);
  const timeLimit = AbortSignal.timeout(PREVIEW_TIMEOUT_MS + 1000 * longestConnectSeconds(connection));
  const signal = context.signal ? AbortSignal.any([timeLimit, context.signal]) : timeLimit;
  return previewOperation(logins, plan, signal).catch((error: unknown) => {
    context.signal?.throwIfAborted();
    if (!timeLimit.aborted) throw error;
    throw new Problem("unavailable", "The server took more than two minutes over the preview.", {
      fix: "Try again later.",
    });
  });
}

function request(
  { store }: Context,
  actor: Actor,
  indexId: number,
  wanted: OperationRequest,
): Promise<Operation> {
  return store.db.$transaction(async (tx) => {
    await lockClusters(tx, (await getIndex(tx, indexId)).serverId);
    const { serverId } = await locate(tx, indexId);
    const refusal = refusalOf(await permissionChecks(tx, await readMaintenance(tx, serverId)));
    if (refusal) throw new Problem("conflict", refusal);
    return queueOperation(tx, {
      ...wanted,
      serverId,
      indexId,
      trigger: "request",
      actor: actor.name,
      isDryRun: false,
    });
  });
}

function setMaintenance(
  { store, vault }: Context,
  actor: Actor,
  serverId: number,
  wanted: MaintenanceInput,
): Promise<Maintenance> {
  return store.db.$transaction(async (tx) => {
    await lockClusters(tx, serverId);
    const before = await readMaintenance(tx, serverId);
    await saveMaintenance(tx, vault, serverId, wanted);
    const saved = await readMaintenance(tx, serverId);
    await audit(tx, {
      actor: actor.name,
      serverId,
      action: "change-maintenance",
      outcome: "succeeded",
      detail: describeChange(before, saved, wanted),
    });
    if (before.enabled && !saved.enabled) await cancelOperations(tx, { serverId }, actor.name);
    await stopRevoked(tx, serverId, actor.name, new Date());
    return saved;
  });
}

function leavesOf(value: unknown, path = ""): [string, string][] {
  if (typeof value !== "object" || value === null || Array.isArray(value))
    return [[path, JSON.stringify(value)]];
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, path ? `${path}.${key}` : key));
}

function describeChange(before: Maintenance, after: Maintenance, { login }: MaintenanceInput): string {
  const old = new Map(leavesOf(before));
  const changes = leavesOf(after).flatMap(([path, value]) =>
    old.get(path) === value ? [] : `${path} = ${value}`,
  );
  return [...changes, ...(login?.password ? ["a new password"] : [])].join(", ") || "no change";
}

function setPause({ store }: Context, actor: Actor, paused: boolean): Promise<MaintenancePause> {
  return store.db.$transaction(async (tx) => {
    const pause = { paused, actor: actor.name, at: new Date().toISOString() };
    await savePause(tx, pause);
    await audit(tx, { actor: actor.name, action: paused ? "pause" : "resume", outcome: "succeeded" });
    return pause;
  });
}

export function operationsApi(context: Context, actor: Actor): OperationsApi {
  const { db } = context.store;
  return {
    previewOperation: (indexId, wanted) => preview(context, indexId, wanted),
    requestOperation: (indexId, wanted) => request(context, actor, indexId, wanted),
    listOperations: (query) => listOperations(db, query),
    getOperation: (operationId) => getOperation(db, operationId),
    async cancelOperation(id) {
      await db.$transaction((tx) => cancelOperations(tx, { id }, actor.name));
      return getOperation(db, id);
    },
    getMaintenance: (serverId) => readMaintenance(db, serverId),
    setMaintenance: (serverId, wanted) => setMaintenance(context, actor, serverId, wanted),
    getPolicyPlan: (serverId) => planPolicy(db, serverId, new Date()),
    getMaintenancePause: () => readPause(db),
    setMaintenancePause: (paused) => setPause(context, actor, paused),
    listAudit: (query) => listAudit(db, query),
  };
}
