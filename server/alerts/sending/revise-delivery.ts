import type { Queries } from "../../platform/store/store.ts";
import { messageOf } from "../grouping.ts";
import { type MessageItem, stepOf } from "../model/announcement.ts";
import { oweAgain, readHeard } from "../store/announcements.ts";
import { discardDelivery, type Queued, readOvertaken, replaceItems } from "../store/outbox.ts";

// A message can wait for long. What has become false or needless meanwhile is taken out before each try.

const REMOVED = "Its server was removed.";
const OVERTAKEN = "A later message about the same subject has replaced it.";
const UNHEARD = "The channel never got the alert that this one ends.";

/** Gives what is left to send. A message without items, such as a digest, is kept or discarded whole. */
async function keepOnly<Delivery extends Queued>(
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
export async function withdrawItems<Delivery extends Queued>(
  tx: Queries,
  delivery: Delivery,
): Promise<Delivery | null> {
  const starts = delivery.items?.flatMap(({ step, topic }) => (step === "start" ? topic : [])) ?? [];
  // A finding lives on if its cluster has another server, and is then announced under that one.
  await oweAgain(tx, delivery.channelId, starts);
  return keepOnly(tx, delivery, ({ step }) => step === "end", REMOVED);
}

/** Null if nothing of it is left. Only for the delivery that is next, since earlier ones decide what was heard. */
export async function reviseDelivery<Delivery extends Queued>(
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
