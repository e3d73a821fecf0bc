import { clusterOf } from "../../clusters/store/clusters.ts";
import { lockClusters } from "../../clusters/store/locks.ts";
import { clusterIdOf } from "../../clusters/store/servers.ts";
import { readConsistently } from "../../platform/exports/endpoints.ts";
import type { Download } from "../../platform/exports/model.ts";
import type { Call } from "../../platform/feature.ts";
import { forAdmin, forViewer } from "../../platform/http/endpoint.ts";
import { isProblem, Problem } from "../../platform/model/problem.ts";
import type { Queries } from "../../platform/store/store.ts";
import { refusalOf } from "../checks/results.ts";
import { type NewOperation, queueOperation } from "../store/operations.ts";
import { readMaintenance } from "../store/settings.ts";
import { permissionChecks, primaryOf } from "../stored-plan.ts";
import { LEAST_BLOAT_PERCENT } from "./candidates/bloat.ts";
import { findCandidates } from "./candidates/find.ts";
import { parseGoal } from "./goal.ts";
import {
  type QueuedRebuild,
  type QueueRebuildsInput,
  queueRebuildsInput,
  type SpacePlan,
  type SpacePlanQuery,
  spacePlanQuery,
} from "./model.ts";
import { planSpace } from "./planner.ts";
import { writePlanScript } from "./script.ts";
import { readDatabaseFacts } from "./store.ts";

async function getSpacePlan(call: Call, serverId: number, query: SpacePlanQuery): Promise<SpacePlan> {
  const goal = query.free === undefined ? null : parseGoal(query.free);
  await clusterIdOf(call.store.db, serverId);
  const databases = await readConsistently(call, ({ store }) => readDatabaseFacts(store.db, serverId));
  return planSpace(databases, { goal, allowsBlocking: query.allowBlocking === "true" });
}

async function getSpacePlanScript(call: Call, serverId: number, query: SpacePlanQuery): Promise<Download> {
  const plan = await getSpacePlan(call, serverId, query);
  const systemIdentifier = (await clusterOf(call.store.db, serverId))?.systemIdentifier ?? null;
  return {
    fileName: `leafwatch-server-${serverId}-plan.sql`,
    mediaType: "application/sql",
    text: writePlanScript(plan, systemIdentifier, "Tick the box on the plan's page"),
  };
}

const NOT_A_STEP =
  "It is not a rebuild that this server's plan can queue. It may have been rebuilt or dropped since the plan was made.";

async function queueOne(tx: Queries, wanted: NewOperation): Promise<QueuedRebuild> {
  const { indexId } = wanted;
  try {
    return { indexId, operationId: (await queueOperation(tx, wanted)).id, refusal: null };
  } catch (error) {
    if (!isProblem(error)) throw error;
    return { indexId, operationId: null, refusal: error.message };
  }
}

/** It takes the indexes that the user saw, since the same goal may give another plan by now. */
function queueRebuilds(
  { store, actor }: Call,
  id: number,
  { indexIds }: QueueRebuildsInput,
): Promise<{ rebuilds: QueuedRebuild[] }> {
  return store.db.$transaction(async (tx) => {
    await clusterIdOf(tx, id);
    await lockClusters(tx, id);
    const serverId = await primaryOf(tx, id);
    const refusal = refusalOf(await permissionChecks(tx, await readMaintenance(tx, serverId)));
    if (refusal) throw new Problem("conflict", refusal);
    const candidates = (await readDatabaseFacts(tx, serverId)).flatMap(findCandidates);
    const possible = new Set(
      candidates.flatMap(({ action, obstacle }) => (action.canBeQueued && !obstacle ? action.indexId : [])),
    );
    // Each is measured again when its turn comes. By then the plan's script may have rebuilt it.
    const request = { kind: "rebuild", stopAt: null, minGainPercent: LEAST_BLOAT_PERCENT / 2 } as const;
    const origin = { serverId, trigger: "request", actor: actor.name, isDryRun: false } as const;
    const rebuilds: QueuedRebuild[] = [];
    for (const indexId of new Set(indexIds))
      rebuilds.push(
        possible.has(indexId)
          ? await queueOne(tx, { ...request, ...origin, indexId })
          : { indexId, operationId: null, refusal: NOT_A_STEP },
      );
    return { rebuilds };
  });
}

export const spacePlanEndpoints = {
  getSpacePlan: forViewer(
    "GET /servers/{id}/plan",
    "The steps that reclaim space on a server",
    getSpacePlan,
    {
      query: spacePlanQuery,
    },
  ),
  getSpacePlanScript: forViewer(
    "GET /servers/{id}/plan/script",
    "Those steps, as a script for psql",
    getSpacePlanScript,
    { query: spacePlanQuery, files: ["application/sql"] },
  ),
  queueSpacePlanRebuilds: forAdmin(
    "POST /servers/{id}/plan/operations",
    "Queue a plan's rebuilds as guarded operations",
    queueRebuilds,
    { status: 202, body: queueRebuildsInput },
  ),
};
