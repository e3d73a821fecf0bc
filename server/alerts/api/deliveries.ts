import type { Context } from "../../api/context.ts";
import { audit } from "../../audit/store.ts";
import type { AlertsApi } from "../../model/alerts-api.ts";
import { formatCounted } from "../../platform/format/quantities.ts";
import type { Actor } from "../../platform/model/access.ts";
import { Problem } from "../../platform/model/problem.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Delivery } from "../model/channel.ts";
import { getChannel } from "../store/channels.ts";
import { getDelivery } from "../store/deliveries.ts";
import { discardDeliveries, hurryChannel, reviveDeliveries, type Selection } from "../store/outbox.ts";

type UndeliveredApi = Pick<
  AlertsApi,
  "retryDelivery" | "discardDelivery" | "retryFailedDeliveries" | "discardFailedDeliveries"
>;

async function getUndelivered(tx: Queries, deliveryId: number): Promise<Delivery> {
  const delivery = await getDelivery(tx, deliveryId);
  if (delivery.status === "pending" || delivery.status === "failed") return delivery;
  throw new Problem("conflict", `This message has been ${delivery.status} already.`);
}

async function retry(tx: Queries, channelId: number, selection: Selection): Promise<void> {
  if (!(await getChannel(tx, channelId)).enabled)
    throw new Problem("conflict", "The channel is disabled.", { fix: "Enable it first." });
  await reviveDeliveries(tx, selection);
  await hurryChannel(tx, channelId);
}

/** What a person does about messages that have not got through. */
export function undeliveredApi({ store: { db } }: Context, actor: Actor): UndeliveredApi {
  const discarding = { actor: actor.name, action: "discard-messages", outcome: "succeeded" };
  return {
    retryDelivery: (deliveryId) =>
      db.$transaction(async (tx) => {
        await retry(tx, (await getUndelivered(tx, deliveryId)).channelId, { deliveryId });
        return getDelivery(tx, deliveryId);
      }),
    retryFailedDeliveries: (channelId) =>
      db.$transaction(async (tx) => {
        await retry(tx, channelId, { channelId });
        return getChannel(tx, channelId);
      }),
    discardDelivery: (deliveryId) =>
      db.$transaction(async (tx) => {
        const { channelName, title } = await getUndelivered(tx, deliveryId);
        if ((await discardDeliveries(tx, { deliveryId }, actor.name)) === 0)
          throw new Problem("conflict", "This message is being sent.", { fix: "Try again in a moment." });
        await audit(tx, { ...discarding, subject: channelName, detail: title });
        return getDelivery(tx, deliveryId);
      }),
    discardFailedDeliveries: (channelId) =>
      db.$transaction(async (tx) => {
        const count = await discardDeliveries(tx, { channelId }, actor.name);
        const channel = await getChannel(tx, channelId);
        const detail = `${formatCounted(count, "failed message")}.`;
        if (count > 0) await audit(tx, { ...discarding, subject: channel.name, detail });
        return channel;
      }),
  };
}
