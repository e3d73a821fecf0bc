import type { Context } from "../api/context.ts";
import { audit } from "../audit/store.ts";
import { getServer } from "../fleet/store/servers.ts";
import { getIndex } from "../indexes/store/indexes.ts";
import type { Actor } from "../platform/model/access.ts";
import type { Page } from "../platform/model/paging.ts";
import { Problem } from "../platform/model/problem.ts";
import type { ThresholdOverrides, ThresholdSettings } from "../thresholds/model.ts";
import {
  readClusterThresholds,
  readIndexThresholds,
  saveClusterThresholds,
  saveIndexThresholds,
} from "../thresholds/store.ts";
import { diagnoseCluster } from "./diagnose-cluster.ts";
import {
  type Finding,
  type FindingChange,
  type FindingQuery,
  type FindingWithHistory,
  isSetAside,
} from "./model/finding.ts";
import { getFinding, listFindings, saveFindingChange } from "./store/findings.ts";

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
    const finding = await getFinding(tx, findingId);
    const isRestoring = change.state === "open" && isSetAside(finding);
    if (finding.state === "closed" && !isRestoring)
      throw new Problem("conflict", "This finding has closed.", { fix: "Nothing is left to do." });
    if (finding.state === "waiting" && !isRestoring)
      throw new Problem("conflict", "This finding has not opened yet.", {
        fix: "It may still pass by itself.",
      });
    await saveFindingChange(tx, findingId, change, actor.name);
  });
  return getFinding(store.db, findingId);
}

function thresholdsDeed(actor: Actor, own: ThresholdOverrides): Parameters<typeof audit>[1] {
  const values = Object.entries(own).map(([name, value]) => `${name} = ${value}`);
  const detail = values.length > 0 ? `${values.join(", ")}.` : "All are inherited.";
  return { actor: actor.name, action: "change-thresholds", outcome: "succeeded", detail };
}

export async function getServerThresholds({ store }: Context, serverId: number): Promise<ThresholdSettings> {
  return readClusterThresholds(store.db, (await getServer(store.db, serverId)).cluster.id);
}

export async function setServerThresholds(
  { store }: Context,
  actor: Actor,
  serverId: number,
  own: ThresholdOverrides,
): Promise<ThresholdSettings> {
  const { cluster } = await getServer(store.db, serverId);
  await store.db.$transaction(async (tx) => {
    await saveClusterThresholds(tx, cluster.id, own);
    await audit(tx, { ...thresholdsDeed(actor, own), serverId });
  });
  await diagnoseCluster(store, serverId, () => true);
  return readClusterThresholds(store.db, cluster.id);
}

export async function getIndexThresholds({ store }: Context, indexId: number): Promise<ThresholdSettings> {
  await getIndex(store.db, indexId);
  return readIndexThresholds(store.db, indexId);
}

export async function setIndexThresholds(
  { store }: Context,
  actor: Actor,
  indexId: number,
  own: ThresholdOverrides,
): Promise<ThresholdSettings> {
  const { serverId, schema, name } = await getIndex(store.db, indexId);
  await store.db.$transaction(async (tx) => {
    await saveIndexThresholds(tx, indexId, own);
    await audit(tx, { ...thresholdsDeed(actor, own), serverId, subject: `${schema}.${name}` });
  });
  await diagnoseCluster(store, serverId, ({ id, parentId }) => id === indexId || parentId === indexId);
  return readIndexThresholds(store.db, indexId);
}
