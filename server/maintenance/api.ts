import { changesBetween } from "../audit/changes.ts";
import { audit } from "../audit/store.ts";
import { lockClusters } from "../clusters/store/locks.ts";
import { loadTarget } from "../clusters/store/servers.ts";
import type { WatchedIndex } from "../indexes/model.ts";
import { getIndex } from "../indexes/store/indexes.ts";
import { longestConnectSeconds } from "../platform/connections/model.ts";
import { exportEndpoint, listExport } from "../platform/exports/endpoints.ts";
import { fieldsOf, sheet } from "../platform/exports/sheet.ts";
import type { Call } from "../platform/feature.ts";
import { forAdmin, forOperator, forViewer } from "../platform/http/endpoint.ts";
import type { Page } from "../platform/model/paging.ts";
import { Problem } from "../platform/model/problem.ts";
import type { Versioned } from "../platform/store/settings-versions.ts";
import type { Queries } from "../platform/store/store.ts";
import { refusalOf } from "./checks/results.ts";
import {
  type IndexOperationRequest,
  type Operation,
  type OperationPreview,
  type OperationQuery,
  type OperationSummary,
  operationQuery,
  operationRequestInput,
  type Step,
} from "./model/operation.ts";
import {
  type Maintenance,
  type MaintenanceInput,
  type MaintenancePause,
  maintenanceInput,
  type PolicyChoice,
  pauseInput,
} from "./model/settings.ts";
import type { BuildPlan, OperationPlan } from "./operation/plan.ts";
import { previewOperation } from "./operation/preview.ts";
import { planPolicy, stopRevoked } from "./policies.ts";
import { cancelOperations, getOperation, listOperations, queueOperation } from "./store/operations.ts";
import {
  MAINTENANCE_VERSION,
  readMaintenance,
  readPause,
  saveMaintenance,
  savePause,
} from "./store/settings.ts";
import { loadLogins, loadPlan, permissionChecks, primaryOf } from "./stored-plan.ts";

const OPERATIONS = sheet<OperationSummary>(
  "operations",
  `id serverId serverName indexId database schema name kind status trigger actor queuedAt startedAt finishedAt
  predictedBytes reclaimedBytes reason guard stopAt minGainPercent cleanUpStatus cleanUpSummary cleanUpStatement`,
  ({ cleanUp }) => fieldsOf(cleanUp, ["status", "summary", "statement"], "cleanUp"),
);

const READING = [
  "source",
  "sizeBytes",
  "leafDensityPercent",
  "leafFragmentationPercent",
  "deadEntryPercent",
  "pendingBytes",
] as const;

const STEPS = sheet<Step>(
  "operation-{id}-steps",
  `quotedName statement status durationMs waitedMs walBytes tableBytes rebuiltBytes rebuiltMarginBytes beforeSource
  beforeSizeBytes beforeLeafDensityPercent beforeLeafFragmentationPercent beforeDeadEntryPercent beforePendingBytes
  afterSource afterSizeBytes afterLeafDensityPercent afterLeafFragmentationPercent afterDeadEntryPercent
  afterPendingBytes`,
  ({ before, after }) => ({
    ...fieldsOf(before, ["rebuiltBytes", "rebuiltMarginBytes"]),
    ...fieldsOf(before, READING, "before"),
    ...fieldsOf(after, READING, "after"),
  }),
);

const POLICY_CHOICES = sheet<PolicyChoice>(
  "server-{id}-policy-plan",
  "indexId database schema name sizeBytes gainBytes skipReason isOverCap",
);

const PREVIEW_TIMEOUT_MS = 120_000;

async function locate(db: Queries, indexId: number): Promise<{ index: WatchedIndex; serverId: number }> {
  const index = await getIndex(db, indexId);
  if (index.droppedAt) throw new Problem("conflict", "This index has been dropped.");
  if (!index.isWatched) throw new Problem("conflict", "This index's database is no longer watched.");
  return { index, serverId: await primaryOf(db, index.serverId) };
}

async function preview(
  call: Call,
  indexId: number,
  request: IndexOperationRequest,
): Promise<OperationPreview> {
  const { index, serverId } = await locate(call.store.db, indexId);
  return previewInTime(call, serverId, index.database, await loadPlan(call, serverId, index, request));
}

export async function previewInTime(
  call: Call,
  serverId: number,
  database: string,
  plan: OperationPlan | BuildPlan,
): Promise<OperationPreview> {
  const logins = await loadLogins(call, serverId, database);
  const { connection } = await loadTarget(call.store.db, call.vault, serverId);
  const timeLimit = AbortSignal.timeout(PREVIEW_TIMEOUT_MS + 1000 * longestConnectSeconds(connection));
  const signal = call.signal ? AbortSignal.any([timeLimit, call.signal]) : timeLimit;
  return previewOperation(logins, plan, signal).catch((error: unknown) => {
    call.signal?.throwIfAborted();
    if (!timeLimit.aborted) throw error;
    throw new Problem("unavailable", "The preview timed out after two minutes.", {
      fix: "Try again later.",
    });
  });
}

export async function refuseUnlessPermitted(tx: Queries, serverId: number): Promise<void> {
  const refusal = refusalOf(await permissionChecks(tx, await readMaintenance(tx, serverId)));
  if (refusal) throw new Problem("conflict", refusal);
}

function request({ store, actor }: Call, indexId: number, wanted: IndexOperationRequest): Promise<Operation> {
  return store.db.$transaction(async (tx) => {
    await lockClusters(tx, (await getIndex(tx, indexId)).serverId);
    const { serverId } = await locate(tx, indexId);
    await refuseUnlessPermitted(tx, serverId);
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
  { store, vault, actor }: Call,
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
      changes: changesBetween(before, wanted),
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

function setPause({ store, actor }: Call, paused: boolean): Promise<MaintenancePause> {
  return store.db.$transaction(async (tx) => {
    const pause = { paused, actor: actor.name, at: new Date().toISOString() };
    await savePause(tx, pause);
    await audit(tx, { actor: actor.name, action: paused ? "pause" : "resume", outcome: "succeeded" });
    return pause;
  });
}

const operationPage = ({ store }: Call, query: OperationQuery): Promise<Page<OperationSummary>> =>
  listOperations(store.db, query);
const PAUSE_VERSION: Versioned = { settings: readPause };

export const maintenanceEndpoints = {
  previewOperation: forOperator(
    "POST /indexes/{id}/operation-previews",
    "Measure an index and run the safety checks, changing nothing",
    preview,
    { body: operationRequestInput, isBodyOptional: true },
  ),
  requestOperation: forOperator(
    "POST /indexes/{id}/operations",
    "Queue a guarded rebuild or another operation",
    request,
    { status: 202, body: operationRequestInput },
  ),
  listOperations: forViewer("GET /operations", "List operations, newest first", operationPage, {
    query: operationQuery,
  }),
  getOperation: forViewer(
    "GET /operations/{id}",
    "One operation, with its progress and outcome",
    ({ store }, id) => getOperation(store.db, id),
  ),
  cancelOperation: forOperator(
    "POST /operations/{id}/cancel",
    "Cancel an operation",
    async ({ store, actor }, id) => {
      await store.db.$transaction((tx) => cancelOperations(tx, { id }, actor.name));
      return getOperation(store.db, id);
    },
  ),
  getMaintenance: forViewer(
    "GET /servers/{id}/maintenance",
    "A server's maintenance settings",
    ({ store }, id) => readMaintenance(store.db, id),
    { versioned: MAINTENANCE_VERSION },
  ),
  setMaintenance: forAdmin(
    "PUT /servers/{id}/maintenance",
    "Replace a server's maintenance settings",
    setMaintenance,
    { body: maintenanceInput, versioned: MAINTENANCE_VERSION },
  ),
  getPolicyPlan: forViewer(
    "GET /servers/{id}/policy-plan",
    "What a server's policy would rebuild next",
    ({ store }, id) => planPolicy(store.db, id, new Date()),
  ),
  getMaintenancePause: forViewer(
    "GET /maintenance-pause",
    "Whether all maintenance is paused",
    ({ store }) => readPause(store.db),
    { versioned: PAUSE_VERSION },
  ),
  setMaintenancePause: forOperator("PUT /maintenance-pause", "Pause or resume all maintenance", setPause, {
    body: pauseInput.transform(({ paused }) => paused),
    versioned: PAUSE_VERSION,
  }),
  exportOperations: listExport(
    "GET /operations/export",
    "Export operations",
    OPERATIONS,
    operationPage,
    operationQuery,
  ),
  exportOperationSteps: exportEndpoint(
    "GET /operations/{id}/steps/export",
    "Export an operation's steps",
    STEPS,
    async ({ store }, id) => [(await getOperation(store.db, id)).preview?.steps ?? []],
  ),
  exportPolicyPlan: exportEndpoint(
    "GET /servers/{id}/policy-plan/export",
    "Export what a policy would rebuild",
    POLICY_CHOICES,
    async ({ store }, id) => [(await planPolicy(store.db, id, new Date())).choices],
  ),
};
