import { locateIndex } from "../../catalog/store/listings.ts";
import { clusterIdOf } from "../../clusters/store/servers.ts";
import type { Call } from "../../platform/feature.ts";
import { forViewer } from "../../platform/http/endpoint.ts";
import { type Page, type PageQuery, pageQuery } from "../../platform/model/paging.ts";
import { scopeOf } from "../api.ts";
import type { StoredProof } from "./model.ts";
import { listProofs } from "./store.ts";

async function listServerProofs(call: Call, serverId: number, query: PageQuery): Promise<Page<StoredProof>> {
  const { db } = call.store;
  return listProofs(db, await scopeOf(call, await clusterIdOf(db, serverId)), null, query);
}

async function listIndexProofs(call: Call, indexId: number, query: PageQuery): Promise<Page<StoredProof>> {
  const { db } = call.store;
  const { serverId } = await locateIndex(db, indexId);
  return listProofs(db, await scopeOf(call, await clusterIdOf(db, serverId)), indexId, query);
}

export const proofEndpoints = {
  listProofs: forViewer(
    "GET /servers/{id}/proofs",
    "What creating, dropping or rebuilding each index did to its statements, newest first",
    listServerProofs,
    { query: pageQuery },
  ),
  listIndexProofs: forViewer(
    "GET /indexes/{id}/proofs",
    "What each change to one index did to its statements, newest first",
    listIndexProofs,
    { query: pageQuery },
  ),
};
