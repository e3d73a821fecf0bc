import { randomUUID } from "node:crypto";
import { defineLeases, type Lease } from "../../platform/queue/store/lease.ts";
import { LATEST_TIME } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { AlertMessage, MessageItem, Step } from "../model/alert.ts";
import type { TryResult } from "../model/channel.ts";
import { IS_FAILED_ALERT } from "./deliveries.ts";

// Deliveries as a queue. Times are the store's, since workers' clocks may differ.

/** Longer than any try, so a try needs no heartbeat. */
export const DELIVERY_LEASES = defineLeases("alert_deliveries", {
  durationMs: 20_000,
  isOpen: "status = 'pending'",
});
const RETRY_FOR = Prisma.sql`interval '24 hours'`;
/** How long a batch waits for more alerts, if the process that opened it dies. */
const BATCH_WAIT = Prisma.sql`interval '1 minute'`;
const MOST_PAUSE_SECONDS = 300;
/** Slack takes one message a second at an incoming webhook. */
const SLACK_PAUSE_SECONDS = 1;

export interface QueuedDelivery {
  id: number;
  messageId: string;
  channelId: number;
  message: AlertMessage;
  items: MessageItem[] | null;
  body: string | null;
  /** Its server has been removed. */
  isOrphan: boolean;
}

export interface ClaimedDelivery extends QueuedDelivery, Lease {
  createdAt: Date;
}

const IS_ORPHAN = Prisma.sql`(server_id IS NOT NULL AND NOT EXISTS (SELECT FROM servers v WHERE v.id = server_id))`;
const CLAIMED = Prisma.sql`id::float8 AS id, message_id AS "messageId", channel_id AS "channelId", message, items, body,
  ${IS_ORPHAN} AS "isOrphan", created_at AS "createdAt", attempt`;

function topicsOf(items: MessageItem[], step?: Step): Prisma.Sql {
  return Prisma.sql`${items.flatMap((item) => (!step || item.step === step ? item.topic : []))}::text[]`;
}

/** One with a `batch` waits for more alerts until `closeBatch`. */
export async function queueDelivery(
  tx: Queries,
  channelId: number,
  message: AlertMessage,
  items: MessageItem[] = [],
  batch: string | null = null,
): Promise<void> {
  await tx.$executeRaw`
    INSERT INTO alert_deliveries (message_id, channel_id, message, items, server_id, topics, starts, ends, batch, next_try_at, give_up_at)
    VALUES (${randomUUID()}, ${channelId}, ${JSON.stringify(message)}::json,
      ${items.length > 0 ? JSON.stringify(items) : null}::json, ${items[0]?.alert.serverId ?? null},
      ${topicsOf(items)}, ${topicsOf(items, "start")}, ${topicsOf(items, "end")}, ${batch},
      CASE WHEN ${batch !== null} THEN now() + ${BATCH_WAIT} ELSE now() END, now() + ${RETRY_FOR})`;
}

/** Queues a test message that is already claimed. The caller tries it once. */
export async function claimTest(
  db: Queries,
  channelId: number,
  message: AlertMessage,
): Promise<ClaimedDelivery> {
  const [claimed] = await db.$queryRaw<[ClaimedDelivery]>`
    INSERT INTO alert_deliveries (message_id, channel_id, message, attempt, held_until, next_try_at, give_up_at)
    VALUES (${randomUUID()}, ${channelId}, ${JSON.stringify(message)}::json, 1, ${DELIVERY_LEASES.end}, now(), now())
    RETURNING ${CLAIMED}`;
  return claimed;
}

/** The message that `added` can join. There is none if that would put them before an older event of their topic. */
export async function lockBatched(
  tx: Queries,
  channelId: number,
  batch: string,
  added: MessageItem[],
): Promise<QueuedDelivery | undefined> {
  const rows = await tx.$queryRaw<QueuedDelivery[]>`SELECT ${CLAIMED} FROM alert_deliveries d
    WHERE status = 'pending' AND channel_id = ${channelId} AND batch = ${batch} AND NOT EXISTS (
      SELECT FROM alert_deliveries WHERE channel_id = d.channel_id AND id >= d.id AND topics && ${topicsOf(added)})
    FOR UPDATE`;
  return rows[0];
}

/** The message gets a new id, since a receiver drops one whose id it has seen. */
export async function replaceItems(
  tx: Queries,
  id: number,
  message: AlertMessage,
  items: MessageItem[],
): Promise<QueuedDelivery> {
  const [replaced] = await tx.$queryRaw<[QueuedDelivery]>`
    UPDATE alert_deliveries SET message = ${JSON.stringify(message)}::json, items = ${JSON.stringify(items)}::json,
      topics = ARRAY(SELECT DISTINCT unnest(topics || ${topicsOf(items)})),
      starts = ${topicsOf(items, "start")}, ends = ${topicsOf(items, "end")}, message_id = ${randomUUID()}, body = NULL
    WHERE id = ${id} RETURNING ${CLAIMED}`;
  return replaced;
}

export async function closeBatch(db: Queries, batch: string): Promise<void> {
  await db.$executeRaw`UPDATE alert_deliveries SET batch = NULL, next_try_at = now()
    WHERE status = 'pending' AND batch = ${batch}`;
}

/** Sets `is_heard` from a query that gives `channel_id`, `topic` and the new `is_heard`. */
function setHeard(changes: Prisma.Sql): Prisma.Sql {
  return Prisma.sql`UPDATE announcements a SET is_heard = locked.is_heard FROM (
      SELECT topic, channel_id, change.is_heard FROM announcements known JOIN (${changes}) AS change USING (topic, channel_id)
      ORDER BY topic, channel_id FOR NO KEY UPDATE OF known
    ) AS locked WHERE (a.topic, a.channel_id) = (locked.topic, locked.channel_id)`;
}

/**
 * Takes at most one delivery of each channel: its oldest, so that a receiver that is down is asked once for all.
 * One that was refused, or still gathers, holds up only the later ones that share a topic with it.
 */
export async function claimDue(db: Queries): Promise<ClaimedDelivery[]> {
  // The try of a worker that died may have reached the receiver.
  await db.$executeRaw`
    WITH abandoned AS (
      UPDATE alert_deliveries SET held_until = NULL WHERE id IN (
        SELECT id FROM alert_deliveries WHERE status = 'pending' AND ${DELIVERY_LEASES.hasLapsed} FOR UPDATE SKIP LOCKED)
      RETURNING channel_id, starts
    ) ${setHeard(Prisma.sql`SELECT channel_id, unnest(starts) AS topic, true AS is_heard FROM abandoned`)}`;
  return db.$queryRaw`
    WITH heads AS (
      SELECT head.id FROM alert_channels c, LATERAL (
        SELECT id FROM alert_deliveries d
        WHERE status = 'pending' AND channel_id = c.id AND (next_try_at <= now() OR NOT was_refused AND batch IS NULL)
          AND NOT EXISTS (SELECT FROM alert_deliveries
            WHERE status = 'pending' AND channel_id = c.id AND id < d.id AND topics && d.topics)
        ORDER BY id LIMIT 1
      ) AS head
      WHERE c.enabled AND (c.resume_at > now()) IS NOT TRUE
        AND c.id NOT IN (SELECT channel_id FROM alert_deliveries WHERE status = 'pending' AND held_until IS NOT NULL)
    )
    UPDATE alert_deliveries SET ${DELIVERY_LEASES.claim}, batch = NULL
    WHERE id IN (SELECT id FROM alert_deliveries
      WHERE id IN (TABLE heads) AND status = 'pending' AND next_try_at <= now() AND held_until IS NULL FOR UPDATE SKIP LOCKED)
    RETURNING ${CLAIMED}`;
}

/** The topics of this delivery that a later one has dealt with, as when a failed one is retried by hand. */
export async function readOvertaken(db: Queries, id: number): Promise<Set<string>> {
  const rows = await db.$queryRaw<{ topic: string }[]>`
    SELECT unnest(later.topics) AS topic FROM alert_deliveries d JOIN alert_deliveries later USING (channel_id)
    WHERE d.id = ${id} AND later.id > ${id} AND later.topics && d.topics AND (later.attempt > 0 OR later.status = 'discarded')`;
  return new Set(rows.map(({ topic }) => topic));
}

const HAS_ORPHANED_ITEMS = Prisma.sql`status IN ('pending', 'failed') AND held_until IS NULL AND ${IS_ORPHAN}
  AND json_array_length(items) IS DISTINCT FROM cardinality(ends)`;

/** The undelivered messages of removed servers that hold anything but ends. */
export async function readOrphanIds(db: Queries): Promise<number[]> {
  const rows = await db.$queryRaw<{ id: number }[]>`
    SELECT id::float8 AS id FROM alert_deliveries WHERE ${HAS_ORPHANED_ITEMS}`;
  return rows.map(({ id }) => id);
}

export async function lockOrphan(tx: Queries, id: number): Promise<QueuedDelivery | undefined> {
  const rows = await tx.$queryRaw<QueuedDelivery[]>`
    SELECT ${CLAIMED} FROM alert_deliveries WHERE id = ${id} AND ${HAS_ORPHANED_ITEMS} FOR UPDATE SKIP LOCKED`;
  return rows[0];
}

export async function discardDelivery(tx: Queries, id: number, outcome: string): Promise<void> {
  await tx.$executeRaw`UPDATE alert_deliveries SET status = 'discarded', outcome = ${outcome}, items = NULL, held_until = NULL
    WHERE id = ${id}`;
}

/** Gives the body that is stored, which is the first that anyone offered. */
export async function fixBody(db: Queries, id: number, body: string): Promise<string> {
  const [row] = await db.$queryRaw<{ body: string }[]>`
    UPDATE alert_deliveries SET body = coalesce(body, ${body}) WHERE id = ${id} RETURNING body`;
  return row?.body ?? body;
}

/**
 * Does nothing to a delivery that another worker has taken over. A message with an end in it is not given up while
 * the receiver is down, or the receiver would come back believing that the trouble goes on.
 */
export async function recordTry(db: Queries, claimed: ClaimedDelivery, result: TryResult): Promise<void> {
  const { channelId, attempt } = claimed;
  const { status, outcome, retryAfterSeconds = 0, mayHaveArrived = false } = result;
  const isDelivered = status === "delivered";
  const pauseSeconds = Math.max(Math.min(2 ** attempt, MOST_PAUSE_SECONDS), retryAfterSeconds);
  await db.$executeRaw`
    UPDATE alert_channels SET resume_at = greatest(
      CASE WHEN NOT ${isDelivered} THEN resume_at END, now() + make_interval(secs => ${retryAfterSeconds}),
      CASE WHEN kind = 'slack' THEN now() + make_interval(secs => ${SLACK_PAUSE_SECONDS}) END)
    WHERE id = ${channelId}`;
  await db.$executeRaw`
    WITH tried AS (
      UPDATE alert_deliveries SET outcome = ${outcome}, was_refused = ${status === "refused"}, last_tried_at = now(),
        held_until = NULL, next_try_at = now() + make_interval(secs => ${pauseSeconds}),
        items = CASE WHEN NOT ${isDelivered} THEN items END,
        status = CASE WHEN ${isDelivered} THEN 'delivered'
          WHEN ${status === "final"} OR give_up_at <= now() AND (${status === "refused"} OR ends = '{}') THEN 'failed'
          ELSE 'pending' END
      WHERE ${DELIVERY_LEASES.heldBy(claimed)} RETURNING channel_id, starts, ends
    ) ${setHeard(Prisma.sql`
      SELECT channel_id, unnest(starts) AS topic, true AS is_heard FROM tried WHERE ${isDelivered || mayHaveArrived}
      UNION ALL SELECT channel_id, unnest(ends), false FROM tried WHERE ${isDelivered}`)}`;
  if (status !== "unavailable") return;
  await db.$executeRaw`
    UPDATE alert_deliveries SET status = 'failed', outcome = ${`An earlier message never got through. ${outcome}`}
    WHERE status = 'pending' AND channel_id = ${channelId} AND give_up_at <= now() AND attempt = 0 AND ends = '{}'`;
}

/** Ends the pauses of a channel's pending deliveries, as after it was corrected. */
export async function hurryChannel(db: Queries, channelId: number): Promise<void> {
  await db.$executeRaw`UPDATE alert_deliveries SET next_try_at = now()
    WHERE status = 'pending' AND channel_id = ${channelId} AND batch IS NULL`;
}

/** One undelivered message, or all that have failed in a channel. */
export type DeliverySelection = { deliveryId: number } | { channelId: number };

function selected(selection: DeliverySelection): Prisma.Sql {
  return "deliveryId" in selection
    ? Prisma.sql`id = ${selection.deliveryId} AND status IN ('pending', 'failed')`
    : Prisma.sql`channel_id = ${selection.channelId} AND ${IS_FAILED_ALERT}`;
}

export async function reviveDeliveries(db: Queries, selection: DeliverySelection): Promise<void> {
  await db.$executeRaw`UPDATE alert_deliveries SET status = 'pending', give_up_at = now() + ${RETRY_FOR}
    WHERE ${selected(selection)}`;
}

/** Gives how many. One that is in the middle of a try is left alone. */
export function discardDeliveries(db: Queries, selection: DeliverySelection, actor: string): Promise<number> {
  return db.$executeRaw`UPDATE alert_deliveries
    SET status = 'discarded', items = NULL, outcome = concat_ws(' ', outcome, ${`Discarded by ${actor}.`}::text)
    WHERE ${selected(selection)} AND held_until IS NULL`;
}

/** Ends the waits that a clock which was ahead has stretched. Each limit lies beyond the longest wait of its kind. */
export async function repairAlertTimes(db: Queries): Promise<void> {
  await db.$executeRaw`UPDATE servers SET expected_since = now() WHERE expected_since > ${LATEST_TIME}`;
  await db.$executeRaw`
    UPDATE servers SET trouble = jsonb_set(trouble::jsonb, '{since}', to_jsonb(${new Date().toISOString()}::text))::json
    WHERE (trouble ->> 'since')::timestamptz > ${LATEST_TIME}`;
  await db.$executeRaw`UPDATE alert_channels SET next_digest_at = now() WHERE next_digest_at > now() + interval '15 days'`;
  // Retry-After can rightly pause a channel for a day, so only the date of the try shows a wrong pause.
  await db.$executeRaw`UPDATE alert_channels c SET resume_at = now() WHERE resume_at > ${LATEST_TIME} AND EXISTS (
    SELECT FROM alert_deliveries WHERE channel_id = c.id AND last_tried_at BETWEEN ${LATEST_TIME} AND c.resume_at + interval '1 minute')`;
  await db.$executeRaw`UPDATE alert_deliveries d SET next_try_at = now() FROM alert_channels c
    WHERE c.id = d.channel_id AND d.status = 'pending' AND d.next_try_at > greatest(now(), c.resume_at) + interval '10 minutes'`;
}
