import { accountsApi } from "../accounts/api.ts";
import { alertsApi } from "../alerts/api/alerts.ts";
import { listDatabases } from "../catalog/store/databases.ts";
import {
  changeFinding,
  getIndexThresholds,
  getServerThresholds,
  listMatchingFindings,
  setIndexThresholds,
  setServerThresholds,
} from "../findings/api.ts";
import { getFinding } from "../findings/store/findings.ts";
import {
  addServer,
  changeServer,
  readConnectionString,
  removeServer,
  splitServer,
  testConnection,
  testServer,
} from "../fleet/api.ts";
import { getFleetTotals, getServer, listServers } from "../fleet/store/servers.ts";
import {
  getForecast,
  getHistory,
  getHorizons,
  getProbes,
  getTimings,
  getTrend,
  listChangesBetween,
  listLayouts,
} from "../history/api.ts";
import { getIndex, listIndexes } from "../indexes/store/indexes.ts";
import { listTables } from "../indexes/store/tables.ts";
import { cancelLabRun, exportLabRun, getLabRun } from "../lab/api.ts";
import { getLabRunSummary, listLabRuns, removeLabRun } from "../lab/store.ts";
import { describeApi } from "../main/openapi.ts";
import { operationsApi } from "../maintenance/api.ts";
import type { Api } from "../model/api.ts";
import type { Actor } from "../platform/model/access.ts";
import { withFrozenStore } from "../platform/store/frozen-store.ts";
import {
  cancelRun,
  listMatchingRuns,
  requestIndexSnapshot,
  requestProbe,
  requestSnapshot,
  requestTiming,
} from "../runs/api.ts";
import { getRun } from "../runs/store/runs.ts";
import { storageApi } from "../storage/api.ts";
import { guarded } from "./auth/guard.ts";
import type { Context } from "./context.ts";
import { exportsApi } from "./exports/exports-api.ts";
import { monitoringApi } from "./monitoring/monitoring-api.ts";

function useCases(context: Context, actor: Actor): Api {
  const { db } = context.store;
  return {
    ...operationsApi(context, actor),
    ...alertsApi(context, actor),
    ...accountsApi(context, actor),
    ...exportsApi(context, actor),
    ...storageApi(context, actor),
    ...monitoringApi(context, actor),
    describeApi: async () => describeApi(),

    getFleetTotals: () => getFleetTotals(db),
    getTrend: (query) => getTrend(context, query),
    // It compares every index of the fleet, so it is worth stopping when its client has gone.
    listChanges: (query) =>
      withFrozenStore(
        context.store,
        (store) => listChangesBetween({ ...context, store }, query),
        context.signal,
      ),

    listServers: (query) => listServers(db, query),
    getServer: (serverId) => getServer(db, serverId),
    addServer: (server) => addServer(context, actor, server),
    changeServer: (serverId, change) => changeServer(context, actor, serverId, change),
    removeServer: (serverId) => removeServer(context, actor, serverId),
    splitServer: (serverId) => splitServer(context, actor, serverId),
    listDatabases: async (serverId, query) =>
      listDatabases(db, (await getServer(db, serverId)).cluster.id, query),
    testServer: (serverId) => testServer(context, serverId),
    testConnection: (request) => testConnection(context, request),
    readConnectionString: async (text) => readConnectionString(text),

    requestSnapshot: (serverId, request) => requestSnapshot(context, serverId, request),
    requestIndexSnapshot: (indexId, request) => requestIndexSnapshot(context, indexId, request),
    requestTiming: (indexId) => requestTiming(context, indexId),
    requestProbe: (indexId) => requestProbe(context, indexId),
    listRuns: (query) => listMatchingRuns(context, query),
    getRun: (runId) => getRun(db, runId),
    cancelRun: (runId) => cancelRun(context, runId),

    listIndexes: (query) => listIndexes(db, query),
    listTables: (query) => listTables(db, query),
    getIndex: (indexId) => getIndex(db, indexId),
    getHistory: (indexId, query) => getHistory(context, indexId, query),
    listLayouts: (indexId) => listLayouts(context, indexId),
    getForecast: (indexId) => getForecast(context, indexId),
    getHorizons: (indexId, query) => getHorizons(context, indexId, query),
    getTimings: (indexId, query) => getTimings(context, indexId, query),
    getProbes: (indexId, query) => getProbes(context, indexId, query),

    listFindings: (query) => listMatchingFindings(context, query),
    getFinding: (findingId) => getFinding(db, findingId),
    changeFinding: (findingId, change) => changeFinding(context, actor, findingId, change),
    getServerThresholds: (serverId) => getServerThresholds(context, serverId),
    setServerThresholds: (serverId, own) => setServerThresholds(context, actor, serverId, own),
    getIndexThresholds: (indexId) => getIndexThresholds(context, indexId),
    setIndexThresholds: (indexId, own) => setIndexThresholds(context, actor, indexId, own),

    previewLabRun: (request) => context.lab.preview(request),
    startLabRun: async (request) => getLabRun(context, await context.lab.start(request)),
    listLabRuns: (query) => listLabRuns(db, query),
    getLabRun: (labRunId) => getLabRun(context, labRunId),
    getLabProgress: (labRunId) => getLabRunSummary(db, labRunId),
    cancelLabRun: (labRunId) => cancelLabRun(context, labRunId),
    resumeLabRun: async (labRunId) => getLabRun(context, await context.lab.resume(labRunId)),
    removeLabRun: (labRunId) => removeLabRun(db, labRunId),
    exportLabRun: (labRunId, format) => exportLabRun(context, labRunId, format),

    getDemo: async () => context.demo.status,
    async startDemo() {
      void context.demo.start();
      return context.demo.status;
    },
  };
}

/** Each use case refuses an actor below its endpoint's role, whether a route, a page or a command calls it. */
export function createApi(context: Context, actor: Actor): Api {
  return guarded(useCases(context, actor), actor);
}
