import { changesBetween } from "../audit/changes.ts";
import { audit } from "../audit/store.ts";
import { locateIndex } from "../catalog/store/listings.ts";
import { clusterIdOf } from "../clusters/store/servers.ts";
import { type Call, defineEvent, type Feature } from "../platform/feature.ts";
import { forOperator, forViewer } from "../platform/http/endpoint.ts";
import type { Actor } from "../platform/model/access.ts";
import {
  type ThresholdOverrides,
  type ThresholdSettings,
  type Thresholds,
  thresholdsInput,
} from "./model.ts";
import {
  INDEX_THRESHOLDS_VERSION,
  readClusterThresholds,
  readIndexThresholds,
  SERVER_THRESHOLDS_VERSION,
  saveClusterThresholds,
  saveIndexThresholds,
} from "./store.ts";

type IsAffected = (index: { id: number; parentId: number | null }) => boolean;

export const thresholdsChanged = defineEvent<[serverId: number, isAffected: IsAffected]>();

function auditEntry(
  actor: Actor,
  before: ThresholdSettings,
  own: ThresholdOverrides,
): Parameters<typeof audit>[1] {
  const values = Object.entries(own).map(([name, value]) => `${name} = ${value}`);
  const detail = values.length > 0 ? `${values.join(", ")}.` : "All are inherited.";
  const unset = Object.fromEntries(Object.keys(before.inherited).map((name) => [name, null]));
  const changes = changesBetween({ ...unset, ...before.own }, { ...unset, ...own }).map((change) => ({
    ...change,
    inherited: before.inherited[change.setting as keyof Thresholds],
  }));
  return { actor: actor.name, action: "change-thresholds", outcome: "succeeded", detail, changes };
}

async function getServerThresholds({ store }: Call, serverId: number): Promise<ThresholdSettings> {
  return readClusterThresholds(store.db, await clusterIdOf(store.db, serverId));
}

async function setServerThresholds(
  call: Call,
  serverId: number,
  own: ThresholdOverrides,
): Promise<ThresholdSettings> {
  const { store, actor } = call;
  const clusterId = await clusterIdOf(store.db, serverId);
  await store.db.$transaction(async (tx) => {
    const before = await readClusterThresholds(tx, clusterId);
    await saveClusterThresholds(tx, clusterId, own);
    await audit(tx, { ...auditEntry(actor, before, own), serverId });
  });
  await thresholdsChanged.emit(call, serverId, () => true);
  return readClusterThresholds(store.db, clusterId);
}

async function getIndexThresholds({ store }: Call, indexId: number): Promise<ThresholdSettings> {
  await locateIndex(store.db, indexId);
  return readIndexThresholds(store.db, indexId);
}

async function setIndexThresholds(
  call: Call,
  indexId: number,
  own: ThresholdOverrides,
): Promise<ThresholdSettings> {
  const { store, actor } = call;
  const { serverId, schema, name } = await locateIndex(store.db, indexId);
  await store.db.$transaction(async (tx) => {
    const before = await readIndexThresholds(tx, indexId);
    await saveIndexThresholds(tx, indexId, own);
    await audit(tx, { ...auditEntry(actor, before, own), serverId, subject: `${schema}.${name}` });
  });
  await thresholdsChanged.emit(call, serverId, ({ id, parentId }) => id === indexId || parentId === indexId);
  return readIndexThresholds(store.db, indexId);
}

export const thresholds = {
  title: "Findings",
  endpoints: {
    getServerThresholds: forViewer(
      "GET /servers/{id}/thresholds",
      "The thresholds of a server's cluster",
      getServerThresholds,
      { versioned: SERVER_THRESHOLDS_VERSION },
    ),
    setServerThresholds: forOperator(
      "PUT /servers/{id}/thresholds",
      "Set the thresholds of a server's cluster",
      setServerThresholds,
      { body: thresholdsInput, versioned: SERVER_THRESHOLDS_VERSION },
    ),
    getIndexThresholds: forViewer(
      "GET /indexes/{id}/thresholds",
      "An index's thresholds",
      getIndexThresholds,
      { versioned: INDEX_THRESHOLDS_VERSION },
    ),
    setIndexThresholds: forOperator(
      "PUT /indexes/{id}/thresholds",
      "Set an index's thresholds, which its partitions inherit",
      setIndexThresholds,
      { body: thresholdsInput, versioned: INDEX_THRESHOLDS_VERSION },
    ),
  },
} satisfies Feature;
