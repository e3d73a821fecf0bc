import type { Page, PageQuery } from "../../platform/model/paging.ts";
import { Problem } from "../../platform/model/problem.ts";
import { fromJson, isUniqueViolation, toIso, toJson, toNullableJson } from "../../platform/store/columns.ts";
import type { AlertChannel as ChannelRow } from "../../platform/store/generated/client.ts";
import type { Vault } from "../../platform/store/key/vault.ts";
import { columns, type Versioned } from "../../platform/store/settings-versions.ts";
import type { Queries } from "../../platform/store/store.ts";
import {
  type Channel,
  type ChannelInput,
  type ChannelKind,
  type Destination,
  type DigestSchedule,
  nextDigestAt,
  type Routing,
  type Smtp,
} from "../model/channel.ts";
import { countFailed, lastTriedDelivery } from "./deliveries.ts";

async function findRow(db: Queries, id: number): Promise<ChannelRow> {
  const row = await db.alertChannel.findUnique({ where: { id } });
  if (row) return row;
  throw new Problem("not-found", `There is no channel ${id}.`, { fix: "It may have been removed." });
}

async function toChannel(db: Queries, row: ChannelRow): Promise<Channel> {
  const { id, name, enabled, origin } = row;
  return {
    ...{ id, name, kind: row.kind as ChannelKind, enabled, origin },
    smtp: fromJson(row.smtp),
    routing: fromJson(row.routing),
    digest: fromJson(row.digest),
    nextDigestAt: toIso(row.nextDigestAt),
    pendingCount: await db.alertDelivery.count({ where: { channelId: id, status: "pending" } }),
    failedCount: await countFailed(db, id),
    lastDelivery: await lastTriedDelivery(db, id),
  };
}

export async function getChannel(db: Queries, id: number): Promise<Channel> {
  return toChannel(db, await findRow(db, id));
}

/** So that two edits cannot pair one's host with the other's secret. */
export async function lockChannel(tx: Queries, id: number): Promise<Channel> {
  await tx.$executeRaw`SELECT FROM alert_channels WHERE id = ${id} FOR UPDATE`;
  return getChannel(tx, id);
}

export async function listChannels(db: Queries, { limit, offset }: PageQuery): Promise<Page<Channel>> {
  const rows = await db.alertChannel.findMany({ orderBy: { name: "asc" }, take: limit, skip: offset });
  const items = await Promise.all(rows.map((row) => toChannel(db, row)));
  return { items, total: await db.alertChannel.count(), limit, offset };
}

/** Adds a channel, or replaces `stored`. A secret that is left out stays as it is. */
export async function saveChannel(
  tx: Queries,
  vault: Vault,
  channel: ChannelInput,
  stored: Channel | null,
): Promise<number> {
  const { name, kind, enabled, routing, digest } = channel;
  const url = "url" in channel ? channel.url : undefined;
  const smtp = channel.kind === "email" ? channel.smtp : null;
  const secret =
    "password" in channel ? channel.password : "signingSecret" in channel ? channel.signingSecret : undefined;
  const keepsDigest =
    stored?.enabled &&
    (["day", "time", "timeZone"] as const).every((key) => stored.digest?.[key] === digest?.[key]);
  const data = {
    ...{ name, kind, enabled },
    routing: toJson(routing),
    digest: toNullableJson(digest),
    nextDigestAt: !digest || !enabled ? null : keepsDigest ? undefined : nextDigestAt(digest, new Date()),
    smtp: toNullableJson(smtp),
    origin: url && new URL(url).origin,
    // Another receiver has asked for no pause.
    resumeAt: url ? null : undefined,
    encryptedUrl: url && vault.encrypt(url),
    encryptedSecret: smtp?.user === null ? null : secret && vault.encrypt(secret),
  };
  try {
    if (!stored) return (await tx.alertChannel.create({ data })).id;
    return (await tx.alertChannel.update({ where: { id: stored.id }, data })).id;
  } catch (error) {
    if (!isUniqueViolation(error)) throw error;
    const message = `A channel named "${name}" exists already.`;
    throw new Problem("conflict", message, { fix: "Choose another name.", fields: { name: message } });
  }
}

export async function deleteChannel(tx: Queries, id: number): Promise<void> {
  await tx.alertChannel.deleteMany({ where: { id } });
}

/** The only place where a channel's secrets are decrypted. */
export async function loadDestination(db: Queries, vault: Vault, id: number): Promise<Destination> {
  const row = await findRow(db, id);
  const [url, secret] = [row.encryptedUrl, row.encryptedSecret].map((stored) => {
    try {
      return stored && vault.decrypt(stored);
    } catch {
      throw new Problem("conflict", "The channel's secrets cannot be read with this key.", {
        fix: "Restore the original LEAFWATCH_SECRET_KEY or secret.key, or edit the channel and type them again.",
      });
    }
  });
  if (row.kind === "email")
    return { kind: "email", smtp: fromJson<Smtp>(row.smtp), password: secret ?? null };
  if (url && row.kind === "slack") return { kind: "slack", url };
  if (url && secret) return { kind: "webhook", url, signingSecret: secret };
  throw new Problem("conflict", "The channel's secrets were erased, since their key was lost.", {
    fix: "Edit the channel and type them again.",
  });
}

export interface Route {
  id: number;
  routing: Routing;
}

/** The lock keeps a removal from failing the change that is queueing a delivery. */
export function readRoutes(tx: Queries): Promise<(Route & { enabled: boolean })[]> {
  return tx.$queryRaw`SELECT id, routing, enabled FROM alert_channels ORDER BY id FOR KEY SHARE`;
}

/** Locks the rows until the transaction ends, so that each digest is queued by one process. */
export function lockDueDigests(tx: Queries, now: Date): Promise<(Route & { digest: DigestSchedule })[]> {
  return tx.$queryRaw`SELECT id, routing, digest FROM alert_channels WHERE next_digest_at <= ${now}
    FOR NO KEY UPDATE SKIP LOCKED`;
}

export async function setNextDigest(tx: Queries, id: number, at: Date | null): Promise<void> {
  await tx.alertChannel.update({ where: { id }, data: { nextDigestAt: at } });
}

export const CHANNEL_VERSION: Versioned = {
  settings: (db, id) =>
    db.alertChannel.findUnique({
      where: { id },
      select: columns("name", "enabled", "routing", "digest", "smtp", "origin"),
    }),
  secrets: (db, id) =>
    db.alertChannel.findUnique({ where: { id }, select: columns("encryptedUrl", "encryptedSecret") }),
};
