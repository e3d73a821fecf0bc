import type { Page } from "../../platform/model/paging.ts";
import { Problem } from "../../platform/model/problem.ts";
import { fromJson, toIso } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { AlertMessage } from "../model/alert.ts";
import type { Delivery, DeliveryQuery, DeliveryStatus } from "../model/channel.ts";

// The delivery log as pages show it. The queue is in outbox.ts.

/** A failed test was seen by whoever sent it, and needs no more attention. */
export const IS_FAILED_ALERT = Prisma.sql`(status = 'failed' AND message ->> 'type' <> 'test')`;

const shown = {
  include: { channel: { select: { name: true, enabled: true, resumeAt: true } } },
  omit: { body: true, items: true, topics: true, starts: true, ends: true },
} as const;

function toDelivery(row: Prisma.AlertDeliveryGetPayload<typeof shown>): Delivery {
  const { messageId, channelId, attempt: tryCount, outcome } = row;
  const { type, title } = fromJson<AlertMessage>(row.message);
  const nextTryMs = Math.max(row.nextTryAt.getTime(), row.channel.resumeAt?.getTime() ?? 0);
  return {
    ...{
      id: Number(row.id),
      messageId,
      channelId,
      channelName: row.channel.name,
      type,
      title,
      tryCount,
      outcome,
    },
    status: row.status as DeliveryStatus,
    createdAt: row.createdAt.toISOString(),
    lastTriedAt: toIso(row.lastTriedAt),
    nextTryAt: row.status === "pending" ? new Date(nextTryMs).toISOString() : null,
    isOnHold: row.status === "pending" && !row.channel.enabled,
  };
}

export async function listDeliveries(db: Queries, query: DeliveryQuery): Promise<Page<Delivery>> {
  const { limit, offset, ...where } = query;
  const rows = await db.alertDelivery.findMany({
    ...shown,
    where,
    orderBy: { id: "desc" },
    take: limit,
    skip: offset,
  });
  return { items: rows.map(toDelivery), total: await db.alertDelivery.count({ where }), limit, offset };
}

export async function getDelivery(db: Queries, id: number): Promise<Delivery> {
  const row = await db.alertDelivery.findUnique({ ...shown, where: { id } });
  if (row) return toDelivery(row);
  throw new Problem("not-found", `There is no delivery ${id}.`, {
    fix: "Its channel may have been removed.",
  });
}

export async function lastTriedDelivery(db: Queries, channelId: number): Promise<Delivery | null> {
  const where = { channelId, lastTriedAt: { not: null }, status: { not: "discarded" } };
  const row = await db.alertDelivery.findFirst({ ...shown, where, orderBy: { lastTriedAt: "desc" } });
  return row && toDelivery(row);
}

/** The failed messages that nobody has retried or discarded, of one channel or of all. */
export async function countFailed(db: Queries, channelId: number | null = null): Promise<number> {
  const [{ count }] = await db.$queryRaw<[{ count: number }]>`SELECT count(*)::int FROM alert_deliveries
    WHERE ${IS_FAILED_ALERT} AND channel_id = coalesce(${channelId}::int, channel_id)`;
  return count;
}

export interface DeliveryBacklog {
  pendingCount: number;
  /** 0 if none waits. */
  waitSeconds: number;
}

export async function readDeliveryBacklog(db: Queries): Promise<DeliveryBacklog> {
  const [backlog] = await db.$queryRaw<[DeliveryBacklog]>`
    SELECT count(*)::int AS "pendingCount", greatest(extract(epoch FROM now() - min(created_at)), 0)::float8 AS "waitSeconds"
    FROM alert_deliveries WHERE status = 'pending' AND channel_id IN (SELECT id FROM alert_channels WHERE enabled)`;
  return backlog;
}
