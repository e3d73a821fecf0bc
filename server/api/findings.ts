import { diagnoseCluster } from "../jobs/diagnose-cluster.ts";
import type { Actor } from "../model/access.ts";
import type { Finding, FindingChange, FindingQuery, FindingWithHistory } from "../model/finding.ts";
import type { Page } from "../model/paging.ts";
import { Problem } from "../model/problem.ts";
import type { ThresholdOverrides, ThresholdSettings } from "../model/thresholds.ts";
import { getFinding, listFindings, saveFindingChange } from "../store/findings.ts";
import { getServer } from "../store/fleet.ts";
import { getIndex } from "../store/indexes.ts";
import {
  readClusterThresholds,
  readIndexThresholds,
  saveClusterThresholds,
  saveIndexThresholds,
} from "../store/thresholds.ts";
import type { Context } from "./context.ts";

export async function listMatchingFindings({ store }: Context, query: FindingQuery): Promise<Page<Finding>> {
  if (query.serverId !== undefined) await getServer(store.db, query.serverId);
  if (query.indexId !== undefined) await getIndex(store.db, query.indexId);
  return listFindings(store.db, query);
}

export async function changeFinding(
  { store }: Context,
  actor: Actor,
  findingId: number,
  change: FindingChange,
): Promise<FindingWithHistory> {
  await store.db.$transaction(async (tx) => {
    const { state } = await getFinding(tx, findingId);
    if (state === "closed")
      throw new Problem("conflict", "This finding has closed.", { fix: "Nothing is left to do." });
    await saveFindingChange(tx, findingId, change, actor.name);
  });
  return getFinding(store.db, findingId);
}

export async function getServerThresholds({ store }: Context, serverId: number): Promise<ThresholdSettings> {
  return readClusterThresholds(store.db, (await getServer(store.db, serverId)).cluster.id);
}

export async function setServerThresholds(
  { store }: Context,
  serverId: number,
  own: ThresholdOverrides,
): Promise<ThresholdSettings> {
  const { cluster } = await getServer(store.db, serverId);
  await saveClusterThresholds(store.db, cluster.id, own);
  await diagnoseCluster(store, serverId, () => true);
  return readClusterThresholds(store.db, cluster.id);
}

export async function getIndexThresholds({ store }: Context, indexId: number): Promise<ThresholdSettings> {
  await getIndex(store.db, indexId);
  return readIndexThresholds(store.db, indexId);
}

export async function setIndexThresholds(
  { store }: Context,
  indexId: number,
  own: ThresholdOverrides,
): Promise<ThresholdSettings> {
  const { serverId } = await getIndex(store.db, indexId);
  await saveIndexThresholds(store.db, indexId, own);
  await diagnoseCluster(store, serverId, ({ id, parentId }) => id === indexId || parentId === indexId);
  return readIndexThresholds(store.db, indexId);
}
