import { setMaxListeners } from "node:events";
import type { Services, Stoppable } from "../../platform/feature.ts";
import { describeError, isProblem } from "../../platform/model/problem.ts";
import { repeat } from "../../platform/queue/repeat.ts";
import { LeaseLost } from "../../platform/queue/store/lease.ts";
import type { Queries } from "../../platform/store/store.ts";
import { messageOf } from "../grouping.ts";
import { type MessageItem, stepOf } from "../model/alert.ts";
import type { TryResult } from "../model/channel.ts";
import { readDashboardAddress } from "../store/alerts.ts";
import { oweAgain, readHeard } from "../store/announcements.ts";
import { loadDestination } from "../store/channels.ts";
import {
  type ClaimedDelivery,
  claimDue,
  DELIVERY_LEASES,
  discardDelivery,
  fixBody,
  type QueuedDelivery,
  readOvertaken,
  recordTry,
  replaceItems,
} from "../store/outbox.ts";
import { renderBody, send, type TryLimits } from "./send.ts";

// A message can wait for long. What has become false or needless meanwhile is taken out before each try.

const REMOVED = "Its server was removed.";
const OVERTAKEN = "A later message about the same subject has replaced it.";
const UNHEARD = "This resolves an alert that the channel never received.";

/** Gives what is left to send. A message without items, such as a digest, is kept or discarded whole. */
async function keepOnly<Delivery extends QueuedDelivery>(
  tx: Queries,
  delivery: Delivery,
  keeps: (item: MessageItem) => boolean,
  reason: string,
): Promise<Delivery | null> {
  const items = delivery.items?.filter(keeps) ?? [];
  if (items.length === delivery.items?.length) return delivery;
  if (items.length > 0)
    return { ...delivery, ...(await replaceItems(tx, delivery.id, messageOf(items), items)) };
  await discardDelivery(tx, delivery.id, reason);
  return null;
}

/** Of a removed server's message, only the ends are still sent. */
export async function withdrawItems<Delivery extends QueuedDelivery>(
  tx: Queries,
  delivery: Delivery,
): Promise<Delivery | null> {
  const starts = delivery.items?.flatMap(({ step, topic }) => (step === "start" ? topic : [])) ?? [];
  // A finding lives on if its cluster has another server, and is then announced under that one.
  await oweAgain(tx, delivery.channelId, starts);
  return keepOnly(tx, delivery, ({ step }) => step === "end", REMOVED);
}

/** Null if nothing of it is left. Only for the delivery that is next, since earlier ones decide what was heard. */
async function reviseDelivery<Delivery extends QueuedDelivery>(
  tx: Queries,
  claimed: Delivery,
): Promise<Delivery | null> {
  let delivery = claimed.isOrphan ? await withdrawItems(tx, claimed) : claimed;
  const overtaken = await readOvertaken(tx, claimed.id);
  if (delivery && overtaken.size > 0)
    delivery = await keepOnly(
      tx,
      delivery,
      ({ topic, event }) => stepOf(event.kind) === "news" || !overtaken.has(topic),
      OVERTAKEN,
    );
  if (!delivery?.items) return delivery;
  const topics = delivery.items.map(({ topic }) => topic);
  const heard = await readHeard(tx, claimed.channelId, topics);
  const isWanted = ({ step, topic, event }: MessageItem): boolean =>
    step !== "end" || !event.isResolved || heard.has(topic);
  return keepOnly(tx, delivery, isWanted, UNHEARD);
}

const POLL_MS = 500;

async function sendClaimed(
  services: Services,
  claimed: ClaimedDelivery,
  limits: TryLimits,
): Promise<TryResult> {
  const { store, vault, sending } = services;
  try {
    const destination = await loadDestination(store.db, vault, claimed.channelId);
    const publicUrl = sending.publicUrl ?? (await readDashboardAddress(store.db));
    const body =
      claimed.body ??
      (await fixBody(
        store.db,
        claimed.id,
        renderBody(destination.kind, claimed.message, claimed, { ...sending, publicUrl }),
      ));
    return await send(destination, body, claimed, { ...sending, ...limits });
  } catch (error) {
    if (!isProblem(error)) throw error;
    return { status: "unavailable", outcome: describeError(error) };
  }
}

/** It holds no connection to the store while it waits for the receiver. */
export async function tryDelivery(
  services: Services,
  due: ClaimedDelivery,
  shutdown?: AbortSignal,
): Promise<void> {
  // The try must be over before its lease is. Otherwise a worker that was frozen could send an outage after
  // another worker has sent the recovery.
  const startedMs = performance.now();
  const claimed = await services.store.db
    .$transaction((tx) => DELIVERY_LEASES.renew(tx, due).then(() => reviseDelivery(tx, due)))
    .catch((error: unknown) => {
      if (!(error instanceof LeaseLost)) throw error;
    });
  if (!claimed) return;
  const result = await sendClaimed(services, claimed, { shutdown, startedMs });
  await recordTry(services.store.db, claimed, result);
  const { id: deliveryId, channelId, attempt: tryCount } = claimed;
  const fields = { deliveryId, channelId, tryCount };
  // A receiver that is down for hours is worth one warning a message.
  const level = tryCount === 1 || result.status === "final" ? "warn" : "debug";
  if (result.status === "delivered") services.log.info(fields, "An alert was delivered.");
  else services.log[level]({ ...fields, error: result.outcome }, "An alert was not delivered.");
}

/** Sends what is due, to all channels at once. Stopping cuts its tries short, and leaves them to be made again. */
export function startCourier(services: Services): Stoppable {
  const { store, log } = services;
  const shutdown = new AbortController();
  setMaxListeners(0, shutdown.signal);
  const underWay = new Set<Promise<void>>();

  async function dispatch(): Promise<void> {
    if (shutdown.signal.aborted) return;
    for (const claimed of await claimDue(store.db)) {
      const trying: Promise<void> = tryDelivery(services, claimed, shutdown.signal)
        // The channel's next message need not wait for the poll.
        .then(dispatch)
        .catch((error: unknown) =>
          log.error(
            { channelId: claimed.channelId, deliveryId: claimed.id, error: describeError(error) },
            "An alert's delivery was interrupted.",
          ),
        )
        .finally(() => underWay.delete(trying));
      underWay.add(trying);
    }
  }
  const poll = repeat("Delivering alerts", POLL_MS, log, dispatch);
  return {
    async stop() {
      shutdown.abort();
      await poll.stop();
      while (underWay.size > 0) await Promise.all(underWay);
    },
  };
}
