import { audit } from "../../audit/store.ts";
import { listExport } from "../../platform/exports/endpoints.ts";
import { sheet } from "../../platform/exports/sheet.ts";
import type { Call } from "../../platform/feature.ts";
import { formatCounted } from "../../platform/format/quantities.ts";
import { forOperator, forViewer } from "../../platform/http/endpoint.ts";
import type { Page } from "../../platform/model/paging.ts";
import { Problem } from "../../platform/model/problem.ts";
import type { Queries } from "../../platform/store/store.ts";
import { type Delivery, type DeliveryQuery, deliveryQuery } from "../model/channel.ts";
import { getChannel } from "../store/channels.ts";
import { getDelivery, listDeliveries } from "../store/deliveries.ts";
import {
  type DeliverySelection,
  discardDeliveries,
  hurryChannel,
  reviveDeliveries,
} from "../store/outbox.ts";

async function getUndelivered(tx: Queries, deliveryId: number): Promise<Delivery> {
  const delivery = await getDelivery(tx, deliveryId);
  if (delivery.status === "pending" || delivery.status === "failed") return delivery;
  throw new Problem("conflict", `This message has been ${delivery.status} already.`);
}

async function retry(tx: Queries, channelId: number, selection: DeliverySelection): Promise<void> {
  if (!(await getChannel(tx, channelId)).enabled)
    throw new Problem("conflict", "The channel is disabled.", { fix: "Enable it first." });
  await reviveDeliveries(tx, selection);
  await hurryChannel(tx, channelId);
}

const DELIVERIES = sheet<Delivery>(
  "deliveries",
  "id createdAt channelId channelName type title status tryCount lastTriedAt outcome nextTryAt messageId",
);

const DISCARDING = { action: "discard-messages", outcome: "succeeded" } as const;
const deliveryPage = ({ store }: Call, query: DeliveryQuery): Promise<Page<Delivery>> =>
  listDeliveries(store.db, query);

export const deliveryEndpoints = {
  listDeliveries: forViewer("GET /alert-deliveries", "The delivery log", deliveryPage, {
    query: deliveryQuery,
  }),
  retryDelivery: forOperator(
    "POST /alert-deliveries/{id}/retry",
    "Retry a pending or failed delivery now",
    ({ store: { db } }, deliveryId) =>
      db.$transaction(async (tx) => {
        await retry(tx, (await getUndelivered(tx, deliveryId)).channelId, { deliveryId });
        return getDelivery(tx, deliveryId);
      }),
    { hasLongId: true },
  ),
  discardDelivery: forOperator(
    "POST /alert-deliveries/{id}/discard",
    "Discard a pending or failed delivery",
    ({ store: { db }, actor }, deliveryId) =>
      db.$transaction(async (tx) => {
        const { channelName, title } = await getUndelivered(tx, deliveryId);
        if ((await discardDeliveries(tx, { deliveryId }, actor.name)) === 0)
          throw new Problem("conflict", "This message is being sent.", { fix: "Try again in a moment." });
        await audit(tx, { ...DISCARDING, actor: actor.name, subject: channelName, detail: title });
        return getDelivery(tx, deliveryId);
      }),
    { hasLongId: true },
  ),
  retryFailedDeliveries: forOperator(
    "POST /alert-channels/{id}/retry",
    "Retry all of a channel's failed deliveries",
    ({ store: { db } }, channelId) =>
      db.$transaction(async (tx) => {
        await retry(tx, channelId, { channelId });
        return getChannel(tx, channelId);
      }),
  ),
  discardFailedDeliveries: forOperator(
    "POST /alert-channels/{id}/discard",
    "Discard all of a channel's failed deliveries",
    ({ store: { db }, actor }, channelId) =>
      db.$transaction(async (tx) => {
        const count = await discardDeliveries(tx, { channelId }, actor.name);
        const channel = await getChannel(tx, channelId);
        const detail = `${formatCounted(count, "failed message")}.`;
        if (count > 0) await audit(tx, { ...DISCARDING, actor: actor.name, subject: channel.name, detail });
        return channel;
      }),
  ),
  exportDeliveries: listExport(
    "GET /alert-deliveries/export",
    "Export deliveries",
    DELIVERIES,
    deliveryPage,
    deliveryQuery,
  ),
};
