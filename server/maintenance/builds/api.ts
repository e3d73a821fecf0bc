import { lockClusters } from "../../clusters/store/locks.ts";
import type { Call } from "../../platform/feature.ts";
import { forAdmin } from "../../platform/http/endpoint.ts";
import { Problem } from "../../platform/model/problem.ts";
import { scopeOf } from "../../workload/api.ts";
import type { StoredSuggestion } from "../../workload/model.ts";
import { clusterOfSuggestion, getSuggestion } from "../../workload/store/advice.ts";
import { previewInTime, refuseUnlessPermitted } from "../api.ts";
import {
  type BuildOrder,
  type BuildRequest,
  buildRequestInput,
  type Operation,
  type OperationPreview,
} from "../model/operation.ts";
import { queueBuild, readAdvisedTable } from "../store/builds.ts";
import { loadBuildPlan, primaryOf } from "../stored-plan.ts";

const CLOSED: Record<Exclude<StoredSuggestion["state"], "open">, string> = {
  followed: "An index that covers this suggestion exists.",
  withdrawn: "The advisor no longer suggests this index.",
};

async function locate(
  call: Call,
  suggestionId: number,
): Promise<{ serverId: number; database: string; tableId: number; order: BuildOrder }> {
  const { db } = call.store;
  const suggestion = await getSuggestion(
    db,
    await scopeOf(call, await clusterOfSuggestion(db, suggestionId)),
    suggestionId,
  );
  const { state, database, tableId, tableOid, quotedName, sizeBytes } = suggestion;
  if (state !== "open") throw new Problem("conflict", CLOSED[state], { fix: "See the current advice." });
  const { isWatched, tableBytes } = await readAdvisedTable(db, tableId, new Date(suggestion.suggestedAt));
  if (!isWatched) throw new Problem("conflict", "This suggestion's database is no longer watched.");
  const { table, replaces = [], ...index } = suggestion.index;
  return {
    ...{ serverId: await primaryOf(db, suggestion.serverId), database, tableId },
    order: {
      ...{ suggestionId, index, quotedName, tableOid, quotedTable: table.quotedName, sizeBytes, tableBytes },
      unorderedKeyCount: suggestion.unorderedKeyCount,
      replaces: replaces.map((replaced) => replaced.quotedName),
    },
  };
}

async function preview(
  call: Call,
  suggestionId: number,
  { stopAt }: BuildRequest,
): Promise<OperationPreview> {
  const { serverId, database, order } = await locate(call, suggestionId);
  return previewInTime(
    call,
    serverId,
    database,
    await loadBuildPlan(call, { serverId, database, stopAt }, order),
  );
}

async function request(call: Call, suggestionId: number, { stopAt }: BuildRequest): Promise<Operation> {
  const { serverId, tableId, order } = await locate(call, suggestionId);
  return call.store.db.$transaction(async (tx) => {
    await lockClusters(tx, serverId);
    await refuseUnlessPermitted(tx, serverId);
    return queueBuild(tx, { serverId, tableId, stopAt, actor: call.actor.name }, order);
  });
}

const options = { body: buildRequestInput, isBodyOptional: true } as const;

export const buildEndpoints = {
  previewBuild: forAdmin(
    "POST /suggestions/{id}/operation-previews",
    "Run the safety checks for building a suggested index, changing nothing",
    preview,
    options,
  ),
  requestBuild: forAdmin(
    "POST /suggestions/{id}/operations",
    "Queue the guarded build of a suggested index",
    request,
    {
      ...options,
      status: 202,
    },
  ),
};
