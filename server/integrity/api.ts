import { clusterOf, type NamedMember } from "../clusters/store/clusters.ts";
import { clusterIdOf } from "../clusters/store/servers.ts";
import type { WatchedIndex } from "../indexes/model.ts";
import { getIndex } from "../indexes/store/indexes.ts";
import type { Call } from "../platform/feature.ts";
import { forOperator, forViewer } from "../platform/http/endpoint.ts";
import { fieldProblem, Problem } from "../platform/model/problem.ts";
import type { Queries } from "../platform/store/store.ts";
import type { Run } from "../runs/model.ts";
import { cancelRuns, queueRun } from "../runs/store/runs.ts";
import {
  type CheckRequest,
  type Coverage,
  checkRequestInput,
  type IndexCheckRequest,
  type IndexIntegrity,
  indexCheckRequestInput,
} from "./model.ts";
import { readIndexChecks } from "./store/checks.ts";
import { countCoverage, readCoverage } from "./store/coverage.ts";
import { nodesWithChecksOn } from "./store/turns.ts";

/** By what is stored. The run checks again, on the server itself. */
function whyUnavailable(index: WatchedIndex): string | null {
  if (index.droppedAt) return "This index has been dropped.";
  if (!index.isValid && index.partitionCount === null)
    return "An invalid index is not checked, since no query uses it.";
  return index.isWatched ? null : "This index's database is no longer watched.";
}

/** The default comes first: a node that answers and has checks turned on, or else the scanned one. */
async function nodesOf(db: Queries, { serverId }: WatchedIndex): Promise<NamedMember[]> {
  const members = (await clusterOf(db, serverId))?.members ?? [];
  const answers = (id: number): boolean => members.some((one) => one.serverId === id && one.isReachable);
  const defaultId = (await nodesWithChecksOn(db, serverId)).find(answers) ?? serverId;
  return members.toSorted((a, b) => Number(b.serverId === defaultId) - Number(a.serverId === defaultId));
}

async function getIndexIntegrity({ store: { db } }: Call, indexId: number): Promise<IndexIntegrity> {
  const index = await getIndex(db, indexId);
  const members = await nodesOf(db, index);
  const defaultServerId = members[0]?.serverId ?? index.serverId;
  return {
    ...(await readIndexChecks(db, indexId, members)),
    defaultServerId,
    partitions: index.partitionCount === null ? null : await countCoverage(db, defaultServerId, indexId),
    unavailableReason: whyUnavailable(index),
  };
}

async function getServerIntegrity({ store: { db } }: Call, serverId: number): Promise<Coverage> {
  await clusterIdOf(db, serverId);
  return readCoverage(db, serverId);
}

async function queueCheck(
  tx: Queries,
  serverId: number,
  indexId: number | null,
  exact = false,
): Promise<Run> {
  const request = { serverId, kind: "integrity", trigger: "request", indexId, exact } as const;
  const run = await queueRun(tx, request);
  if (!exact || run.trigger === "request") return run;
  // That run covers only the indexes that are due. This one goes on where it stops.
  await cancelRuns(tx, { id: run.id });
  return queueRun(tx, request);
}

async function requestIndexCheck(
  { store }: Call,
  indexId: number,
  request?: IndexCheckRequest,
): Promise<Run> {
  const index = await getIndex(store.db, indexId);
  const reason = whyUnavailable(index);
  if (reason) throw new Problem("conflict", reason);
  const members = await nodesOf(store.db, index);
  const serverId = request?.serverId ?? members[0]?.serverId ?? index.serverId;
  if (!members.some((member) => member.serverId === serverId))
    throw fieldProblem(
      "serverId",
      `Server ${serverId} is not a node of this index's cluster.`,
      "Leave it out.",
    );
  return store.db.$transaction((tx) => queueCheck(tx, serverId, indexId, request?.full));
}

async function requestServerCheck({ store }: Call, serverId: number, request?: CheckRequest): Promise<Run> {
  await clusterIdOf(store.db, serverId);
  return store.db.$transaction((tx) => queueCheck(tx, serverId, null, request?.full));
}

const QUEUED = { status: 202, title: "Runs", isBodyOptional: true } as const;

export const integrityEndpoints = {
  getIndexIntegrity: forViewer(
    "GET /indexes/{id}/integrity",
    "An index's checks for corruption, on each node",
    getIndexIntegrity,
  ),
  getServerIntegrity: forViewer(
    "GET /servers/{id}/integrity",
    "How many of a server's indexes have been checked for corruption, how, and how recently",
    getServerIntegrity,
  ),
  requestIndexCheck: forOperator(
    "POST /indexes/{id}/integrity",
    "Queue a check of an index for corruption",
    requestIndexCheck,
    { ...QUEUED, body: indexCheckRequestInput },
  ),
  requestServerCheck: forOperator(
    "POST /servers/{id}/integrity",
    "Queue a check of all of a server's indexes for corruption",
    requestServerCheck,
    { ...QUEUED, body: checkRequestInput },
  ),
};
