import { clusterIdOf } from "../clusters/store/servers.ts";
import { getIndex } from "../indexes/store/indexes.ts";
import { listExport } from "../platform/exports/endpoints.ts";
import { sheet } from "../platform/exports/sheet.ts";
import type { Call } from "../platform/feature.ts";
import { forOperator, forViewer } from "../platform/http/endpoint.ts";
import { hasRole } from "../platform/model/access.ts";
import type { Page } from "../platform/model/paging.ts";
import { Problem } from "../platform/model/problem.ts";
import { type HistoryQuery, historyQuery } from "../platform/model/series.ts";
import type { Run } from "../runs/model.ts";
import { listRuns, queueRun } from "../runs/store/runs.ts";
import {
  type Advice,
  type AdviceQuery,
  adviceQuery,
  type IndexStatements,
  type StatementHistory,
  type StatementQuery,
  type StoredStatement,
  type StoredSuggestion,
  statementQuery,
} from "./model.ts";
import {
  clusterOfSuggestion,
  getSuggestion,
  readAdvisedDatabases,
  readOpenSuggestions,
} from "./store/advice.ts";
import { type ClusterWorkload, readClusterWorkload } from "./store/nodes.ts";
import {
  clusterOfStatement,
  getStatement,
  listStatements,
  readPoints,
  readServed,
  type StatementScope,
} from "./store/statements.ts";
import { readWindow } from "./store/window.ts";

/** The one place that decides who sees query text. */
export async function scopeOf(
  { store, actor }: Call,
  clusterId: number,
): Promise<StatementScope & ClusterWorkload> {
  const cluster = await readClusterWorkload(store.db, clusterId);
  return {
    ...{ ...cluster, clusterId, serverId: cluster.scannedId },
    window: await readWindow(store.db, clusterId),
    isTextHidden: !cluster.viewersSeeQueryText && !hasRole(actor.role, "operator"),
  };
}

async function getAdvice(call: Call, serverId: number, query: AdviceQuery = {}): Promise<Advice> {
  const { db } = call.store;
  const scope = await scopeOf(call, await clusterIdOf(db, serverId));
  const { nodes, window, isTextHidden, advisorId } = scope;
  const databases = await readAdvisedDatabases(db, scope.clusterId);
  const msOf = (all: { totalMs: number }[]): number => all.reduce((sum, { totalMs }) => sum + totalMs, 0);
  const runs = await listRuns(db, {
    serverId: advisorId ?? serverId,
    kind: "advisor",
    show: "all",
    limit: 1,
    offset: 0,
  });
  return {
    ...{ isOn: advisorId !== null, isTextHidden, nodes, window, databases },
    advisedAt:
      databases
        .map(({ advisedAt }) => advisedAt)
        .sort()
        .at(-1) ?? null,
    unplannedPercent:
      msOf(databases) > 0
        ? (100 * msOf(databases.flatMap(({ unplanned }) => unplanned))) / msOf(databases)
        : null,
    ...(await readOpenSuggestions(db, scope, query)),
    lastRun: runs.items[0] ?? null,
  };
}

async function listTopStatements(
  call: Call,
  serverId: number,
  query: StatementQuery,
): Promise<Page<StoredStatement>> {
  const { db } = call.store;
  return listStatements(db, await scopeOf(call, await clusterIdOf(db, serverId)), query);
}

async function getOneStatement(call: Call, id: number): Promise<StoredStatement> {
  const { db } = call.store;
  return getStatement(db, await scopeOf(call, await clusterOfStatement(db, id)), id);
}

async function getStatementHistory(
  { store }: Call,
  id: number,
  query: HistoryQuery,
): Promise<StatementHistory> {
  await clusterOfStatement(store.db, id);
  return { points: await readPoints(store.db, id, query) };
}

async function getIndexStatements(call: Call, indexId: number): Promise<IndexStatements> {
  const { db } = call.store;
  const scope = await scopeOf(call, await clusterIdOf(db, (await getIndex(db, indexId)).serverId));
  return { isOn: scope.advisorId !== null, window: scope.window, ...(await readServed(db, scope, indexId)) };
}

async function getOneSuggestion(call: Call, id: number): Promise<StoredSuggestion> {
  const { db } = call.store;
  return getSuggestion(db, await scopeOf(call, await clusterOfSuggestion(db, id)), id);
}

async function requestAdvice({ store: { db } }: Call, serverId: number): Promise<Run> {
  const { advisorId } = await readClusterWorkload(db, await clusterIdOf(db, serverId));
  if (advisorId === null)
    throw new Problem(
      "conflict",
      "The advisor needs pg_stat_statements, which Leafwatch does not read on this server.",
      {
        fix: "An admin can turn that on in the server's settings (readsStatements).",
      },
    );
  return db.$transaction((tx) =>
    queueRun(tx, { serverId: advisorId, kind: "advisor", trigger: "request", indexId: null }),
  );
}

const STATEMENTS = sheet<StoredStatement>(
  "server-{id}-statements",
  `id database queryId calls totalMs workloadPercent rows blocksHit blocksRead walBytes firstSeenAt lastSeenAt
  unplannedReason text`,
);

export const workloadEndpoints = {
  getAdvice: forViewer(
    "GET /servers/{id}/advice",
    "The indexes that the advisor suggests, and how much of the workload it could plan",
    getAdvice,
    { query: adviceQuery },
  ),
  requestAdvice: forOperator("POST /servers/{id}/advice", "Queue a run of the advisor", requestAdvice, {
    status: 202,
    title: "Runs",
  }),
  getSuggestion: forViewer("GET /suggestions/{id}", "One suggested index", getOneSuggestion),
  listStatements: forViewer(
    "GET /servers/{id}/statements",
    "The top statements of a server's cluster",
    listTopStatements,
    { query: statementQuery },
  ),
  exportStatements: listExport(
    "GET /servers/{id}/statements/export",
    "Export the top statements",
    STATEMENTS,
    listTopStatements,
    statementQuery,
  ),
  getStatement: forViewer("GET /statements/{id}", "One statement", getOneStatement, { hasLongId: true }),
  getStatementHistory: forViewer(
    "GET /statements/{id}/history",
    "A statement's calls, time, blocks and WAL over time",
    getStatementHistory,
    { query: historyQuery, hasLongId: true },
  ),
  getIndexStatements: forViewer(
    "GET /indexes/{id}/statements",
    "The statements whose plans scan an index",
    getIndexStatements,
  ),
};
