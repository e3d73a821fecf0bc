import type { FindingKind, Severity } from "../../findings/model.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Announcement } from "../model/alert.ts";

// What each channel has been told of each topic. Rows are locked in key order, so that writers cannot deadlock.

const COLUMNS = Prisma.sql`a.channel_id AS "channelId", a.topic, a.is_open AS "isOpen", a.is_owed AS "isOwed", a.event, a.origin`;

/** Taken before a message is queued, so that one topic's messages are numbered in the order of their events. */
export function lockAnnouncements(tx: Queries, topics: string[]): Promise<Announcement[]> {
  return tx.$queryRaw`SELECT ${COLUMNS} FROM announcements a WHERE topic = ANY (${topics}::text[])
    ORDER BY topic, channel_id FOR NO KEY UPDATE`;
}

export async function saveAnnouncements(tx: Queries, announcements: Announcement[]): Promise<void> {
  if (announcements.length === 0) return;
  await tx.$executeRaw`
    INSERT INTO announcements (topic, channel_id, is_open, is_owed, event, origin)
    SELECT * FROM json_to_recordset(${JSON.stringify(announcements)}::json)
      AS given (topic text, "channelId" int, "isOpen" boolean, "isOwed" boolean, event json, origin json)
    ON CONFLICT (topic, channel_id) DO UPDATE SET is_open = excluded.is_open, is_owed = excluded.is_owed,
      event = excluded.event, origin = excluded.origin, changed_at = now()`;
}

/** For starts that were queued and then taken back. */
export async function oweAgain(tx: Queries, channelId: number, topics: string[]): Promise<void> {
  await tx.$executeRaw`UPDATE announcements SET is_owed = true WHERE channel_id = ${channelId} AND topic IN (
    SELECT topic FROM announcements WHERE channel_id = ${channelId} AND topic = ANY (${topics}::text[]) AND is_open
    ORDER BY topic FOR NO KEY UPDATE)`;
}

/** Those of the topics whose start has reached the receiver, or may have, and whose end has not. */
export async function readHeard(db: Queries, channelId: number, topics: string[]): Promise<Set<string>> {
  const rows = await db.$queryRaw<{ topic: string }[]>`
    SELECT topic FROM announcements WHERE channel_id = ${channelId} AND topic = ANY (${topics}::text[]) AND is_heard`;
  return new Set(rows.map(({ topic }) => topic));
}

export interface Unsettled extends Announcement {
  /** The server that the topic belongs to now. Null if it is gone. */
  serverId: number | null;
  /** False for a topic that is gone, and for a finding in a database that is excluded or dropped. */
  isWatched: boolean;
  finding: { kind: FindingKind; severity: Severity; summary: string } | null;
}

/** Those that may need a message although no event has come: an end for what is out of sight, or a start that is owed. */
export function readUnsettled(db: Queries, topics: string[] | null = null): Promise<Unsettled[]> {
  return db.$queryRaw`
    SELECT ${COLUMNS}, v.id AS "serverId", is_in_sight AS "isWatched", CASE WHEN f.id IS NOT NULL
      THEN json_build_object('kind', f.kind, 'severity', f.severity, 'summary', f.diagnosis ->> 'summary') END AS finding
    FROM announcements a
    CROSS JOIN LATERAL (SELECT split_part(topic, ' ', 1) AS type, split_part(topic, ' ', 2)::int AS id) AS t
    LEFT JOIN findings f ON t.type = 'finding' AND f.id = t.id AND f.is_open
    LEFT JOIN databases d ON d.id = f.database_id
    LEFT JOIN servers scanned ON scanned.cluster_id = d.cluster_id AND scanned.is_scanned
    LEFT JOIN operations o ON t.type = 'operation' AND o.id = t.id
    LEFT JOIN servers v ON v.id = CASE t.type WHEN 'server' THEN t.id ELSE coalesce(scanned.id, o.server_id) END
    CROSS JOIN LATERAL (SELECT v.id IS NOT NULL AND d.is_watched IS NOT FALSE AND d.dropped_at IS NULL AS is_in_sight) AS s
    WHERE (a.is_open OR a.is_owed) AND ${topics ? Prisma.sql`topic = ANY (${topics}::text[])` : Prisma.sql`true`}
      AND CASE WHEN is_in_sight THEN a.is_owed AND (f.is_dismissed OR f.snoozed_until > now()) IS NOT TRUE
        ELSE a.is_open OR v.id IS NULL END
    ORDER BY f.bytes_at_stake DESC NULLS LAST, topic`;
}
