import { audit } from "../audit/store.ts";
import { locateIndex } from "../catalog/store/listings.ts";
import { clusterIdOf } from "../clusters/store/servers.ts";
import { type Call, defineEvent, type Feature, type Services } from "../platform/feature.ts";
import { endpoint } from "../platform/http/endpoint.ts";
import type { Actor } from "../platform/model/access.ts";
import { type ThresholdOverrides, type ThresholdSettings, thresholdsInput } from "./model.ts";
import {
  INDEX_THRESHOLDS_VERSION,
  readClusterThresholds,
  readIndexThresholds,
  SERVER_THRESHOLDS_VERSION,
  saveClusterThresholds,
  saveIndexThresholds,
} from "./store.ts";

/** Says which of the server's indexes have new thresholds. */
export const thresholdsChanged =
  defineEvent<
    [
      services: Services,
      serverId: number,
      isAffected: (index: { id: number; parentId: number | null }) => boolean,
    ]
  >();

function auditEntry(actor: Actor, own: ThresholdOverrides): Parameters<typeof audit>[1] {
  const values = Object.entries(own).map(([name, value]) => `${name} = ${value}`);
  const detail = values.length > 0 ? `${values.join(", ")}.` : "All are inherited.";
  return { actor: actor.name, action: "change-thresholds", outcome: "succeeded", detail };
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
    await saveClusterThresholds(tx, clusterId, own);
    await audit(tx, { ...auditEntry(actor, own), serverId });
  });
  await thresholdsChanged.emit(call, call, serverId, () => true);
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
    await saveIndexThresholds(tx, indexId, own);
    await audit(tx, { ...auditEntry(actor, own), serverId, subject: `${schema}.${name}` });
  });
  await thresholdsChanged.emit(
    call,
    call,
    serverId,
    ({ id, parentId }) => id === indexId || parentId === indexId,
  );
  return readIndexThresholds(store.db, indexId);
}

export const thresholds = {
  title: "Findings",
  endpoints: {
    getServerThresholds: endpoint(
      "GET /servers/{id}/thresholds",
      "viewer",
      "The thresholds of a server's cluster",
      getServerThresholds,
      { versioned: SERVER_THRESHOLDS_VERSION },
    ),
    setServerThresholds: endpoint(
      "PUT /servers/{id}/thresholds",
      "operator",
      "Set the thresholds of a server's cluster",
      setServerThresholds,
      { body: thresholdsInput, versioned: SERVER_THRESHOLDS_VERSION },
    ),
    getIndexThresholds: endpoint(
      "GET /indexes/{id}/thresholds",
      "viewer",
      "An index's thresholds",
      getIndexThresholds,
      { versioned: INDEX_THRESHOLDS_VERSION },
    ),
    setIndexThresholds: endpoint(
      "PUT /indexes/{id}/thresholds",
      "operator",
      "Set an index's thresholds, which its partitions inherit",
      setIndexThresholds,
      { body: thresholdsInput, versioned: INDEX_THRESHOLDS_VERSION },
    ),
  },
} satisfies Feature;
