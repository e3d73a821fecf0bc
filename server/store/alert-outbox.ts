import { randomUUID } from "node:crypto";
import type { AlertMessage } from "../model/alert.ts";
import type { TryResult } from "../model/alert-channel.ts";
import { Prisma } from "./generated/client.ts";
import type { Queries } from "./store.ts";

// Deliveries as a queue. Times are the store's, since workers' clocks may differ.

/** Longer than any try. When it runs out, the worker is taken for dead. */
const LEASE = Prisma.sql`interval '20 seconds'`;
const PATIENCE = Prisma.sql`interval '24 hours'`;
/** How long a batch waits if whoever opened it dies. */
const GATHERING = Prisma.sql`interval '1 minute'`;
const MOST_PAUSE_SECONDS = 300;

export interface Claimed {
  id: number;
  messageId: string;
  channelId: number;
  message: AlertMessage;
  body: string | null;
  createdAt: Date;
  tryCount: number;
}

const CLAIMED = Prisma.sql`id::float8 AS id, message_id AS "messageId", channel_id AS "channelId", message, body,
  created_at AS "createdAt", try_count AS "tryCount"`;

/** One with a `batch` waits for more alerts until `closeBatch`. */
export async function queueDelivery(
  tx: Queries,
  channelId: number,
  message: AlertMessage,
  batch: string | null = null,
): Promise<void> {
  await tx.$executeRaw`
    INSERT INTO alert_deliveries (message_id, channel_id, message, batch, next_try_at, give_up_at)
    VALUES (${randomUUID()}, ${channelId}, ${JSON.stringify(message)}::json, ${batch},
      CASE WHEN ${batch !== null} THEN now() + ${GATHERING} ELSE now() END, now() + ${PATIENCE})`;
}

/** A test is the caller's to try at once, and is given up if that fails. */
export async function claimTest(db: Queries, channelId: number, message: AlertMessage): Promise<Claimed> {
  const [claimed] = await db.$queryRaw<[Claimed]>`
    INSERT INTO alert_deliveries (message_id, channel_id, message, try_count, held_until, next_try_at, give_up_at)
    VALUES (${randomUUID()}, ${channelId}, ${JSON.stringify(message)}::json, 1, now() + ${LEASE}, now(), now())
    RETURNING ${CLAIMED}`;
  return claimed;
}

export async function lockBatched(
  tx: Queries,
  channelId: number,
  batch: string,
): Promise<{ id: bigint; message: AlertMessage } | undefined> {
  const rows = await tx.$queryRaw<
    { id: bigint; message: AlertMessage }[]
  >`SELECT id, message FROM alert_deliveries
    WHERE status = 'pending' AND channel_id = ${channelId} AND batch = ${batch} FOR UPDATE`;
  return rows[0];
}

export async function replaceMessage(tx: Queries, id: bigint, message: AlertMessage): Promise<void> {
  await tx.$executeRaw`UPDATE alert_deliveries SET message = ${JSON.stringify(message)}::json WHERE id = ${id}`;
}

export async function closeBatch(db: Queries, batch: string): Promise<void> {
  await db.$executeRaw`UPDATE alert_deliveries SET batch = NULL, next_try_at = now()
    WHERE status = 'pending' AND batch = ${batch}`;
}

/**
 * Takes at most one delivery of each channel: its oldest, so that a recovery never overtakes its outage and a
 * receiver that is down is asked once for all. One that was refused, or still gathers, keeps no other waiting.
 */
export function claimDue(db: Queries): Promise<Claimed[]> {
  return db.$queryRaw`
    WITH heads AS (
      SELECT DISTINCT ON (channel_id) id FROM alert_deliveries
      WHERE status = 'pending' AND (next_try_at <= now() OR NOT was_refused AND batch IS NULL)
        AND channel_id IN (SELECT id FROM alert_channels WHERE enabled)
        AND channel_id NOT IN (SELECT channel_id FROM alert_deliveries WHERE status = 'pending' AND held_until > now())
      ORDER BY channel_id, id
    )
    UPDATE alert_deliveries SET try_count = try_count + 1, held_until = now() + ${LEASE}, batch = NULL
    WHERE id IN (TABLE heads) AND status = 'pending' AND next_try_at <= now() AND (held_until > now()) IS NOT TRUE
    RETURNING ${CLAIMED}`;
}

/** Gives the body that is stored, which is the first that anyone offered. */
export async function fixBody(db: Queries, id: number, body: string): Promise<string> {
  const [row] = await db.$queryRaw<{ body: string }[]>`
    UPDATE alert_deliveries SET body = coalesce(body, ${body}) WHERE id = ${id} RETURNING body`;
  return row?.body ?? body;
}

/** Does nothing if another worker has taken the delivery over. */
export async function recordTry(
  db: Queries,
  claimed: Claimed,
  { status, outcome }: TryResult,
): Promise<void> {
  const { id, channelId, tryCount } = claimed;
  const pauseSeconds = Math.min(2 ** tryCount, MOST_PAUSE_SECONDS);
  await db.$executeRaw`
    UPDATE alert_deliveries SET outcome = ${outcome}, was_refused = ${status === "refused"}, last_tried_at = now(),
      held_until = NULL, next_try_at = now() + make_interval(secs => ${pauseSeconds}),
      status = CASE WHEN ${status === "delivered"} THEN 'delivered' WHEN give_up_at <= now() THEN 'failed' ELSE 'pending' END
    WHERE id = ${id} AND try_count = ${tryCount}`;
  if (status !== "unavailable") return;
  await db.$executeRaw`
    UPDATE alert_deliveries SET status = 'failed', outcome = ${`An earlier message never got through. ${outcome}`}
    WHERE status = 'pending' AND channel_id = ${channelId} AND give_up_at <= now() AND try_count = 0`;
}

/** Ends the pauses of a channel's pending deliveries, as after it was corrected. */
export async function hurryChannel(db: Queries, channelId: number): Promise<void> {
  await db.$executeRaw`UPDATE alert_deliveries SET next_try_at = now()
    WHERE status = 'pending' AND channel_id = ${channelId} AND batch IS NULL`;
}

export async function reviveDelivery(db: Queries, id: number): Promise<void> {
  await db.$executeRaw`UPDATE alert_deliveries SET status = 'pending', give_up_at = now() + ${PATIENCE}
    WHERE id = ${id} AND status <> 'delivered'`;
}
