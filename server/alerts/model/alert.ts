import { z } from "zod";
import { type FindingCounts, SEVERITIES, type Severity } from "../../findings/model.ts";
import { tagInput, text } from "../../platform/model/inputs.ts";
import { idParameter, pageQuery } from "../../platform/model/paging.ts";
import { instant } from "../../platform/model/time.ts";

export const ALERT_KINDS = [
  "finding-opened",
  "finding-worsened",
  "finding-closed",
  "forecast-crossing",
  "server-unreachable",
  "server-stale",
  "server-unchecked",
  "server-recovered",
  "operation-ended",
  "clean-up-pending",
  "clean-up-ended",
  "statements-regressed",
] as const;
export type AlertKind = (typeof ALERT_KINDS)[number];
export const alertKindInput = z.enum(ALERT_KINDS, `Give one of ${ALERT_KINDS.join(", ")}.`);

/** Usually an index. A finding's subject can also be a table (no `indexId`) or a database (no `schema` either). */
export interface AlertSubject {
  indexId: number | null;
  database: string;
  schema: string | null;
  name: string;
  findingId: number | null;
  operationId: number | null;
  summary: string;
}

/** One change, before it is grouped with its like. */
export interface AlertEvent {
  kind: AlertKind;
  /** Good news has the severity of the trouble that it ends, so that it reaches the same channels. */
  severity: Severity;
  isResolved: boolean;
  title: string;
  detail: string | null;
  /** The page that tells more, from the dashboard's root. */
  path: string;
  /** Null when it is about the server itself. */
  subject: AlertSubject | null;
}

/** The changes of one kind and severity that were found together in one database. */
export interface Alert extends Omit<AlertEvent, "subject"> {
  id: number;
  at: string;
  serverId: number;
  serverName: string;
  /** What it was routed by. */
  tags: string[];
  count: number;
  /** The first few. */
  subjects: AlertSubject[];
  isSilenced: boolean;
}

/** Newest first. */
export const alertQuery = pageQuery.extend({
  /** Any server of its cluster. */
  serverId: idParameter.optional(),
  kind: alertKindInput.optional(),
  severity: z.enum(SEVERITIES).optional(),
});
export type AlertQuery = z.output<typeof alertQuery>;

/** A week of the servers that a channel's tags match. */
export interface Digest {
  from: string;
  to: string;
  serverCount: number;
  /** Unreachable or stale now. */
  troubledServers: string[];
  /** The blind spots of the verdict, in words: the first few. A stored digest may have none. */
  notChecked?: string[];
  findingCounts: FindingCounts;
  openedCount: number;
  closedCount: number;
  /** The bloat of indexes alone. The total adds tables and advised drops. */
  reclaimableBytes: number | null;
  totalReclaimableBytes: number | null;
  rebuildCount: number;
  reclaimedBytes: number;
  worstFindings: (AlertSubject & { serverName: string; severity: Severity })[];
}

/** What a channel is sent, in whatever format. */
export interface AlertMessage {
  type: "alerts" | "digest" | "test";
  title: string;
  /** Of the changes, by kind. It covers those that `alerts` has no room for. */
  counts: Partial<Record<AlertKind, number>>;
  /** Worst first. */
  alerts: Alert[];
  digest: Digest | null;
}

/** It holds back the alerts that match all that it names. One that names nothing holds back every alert. */
export const silenceInput = z.strictObject({
  serverId: z.int32().positive().nullable().default(null),
  tag: tagInput.nullable().default(null),
  kind: alertKindInput.nullable().default(null),
  /** For the name of a table, an index or its partitioned parent, with or without the schema. */
  indexPattern: text(200).min(1, "Give a pattern, or null.").nullable().default(null),
  until: instant.refine((until) => Date.parse(until) > Date.now(), "Give a time in the future."),
  note: text(2000).trim().default(""),
});
export type NewSilence = z.output<typeof silenceInput>;

export interface Silence extends NewSilence {
  id: number;
  serverName: string | null;
  actor: string;
  createdAt: string;
}

const days = "Give a whole number of days from 1 to 365.";

export const alertSettingsInput = z.strictObject({
  /** Alert when a forecast crosses the bloat threshold this soon. */
  forecastDays: z.int(days).min(1, days).max(365, days),
});
export type AlertSettings = z.output<typeof alertSettingsInput>;

export const DEFAULT_ALERT_SETTINGS: AlertSettings = { forecastDays: 7 };

// A topic is something that goes wrong and later ends: a server's trouble, a finding, or an operation's clean-up.

/** For each kind of alert that ends a topic, the kinds that start it. */
export const STARTS_OF: Partial<Record<AlertKind, AlertKind[]>> = {
  "finding-closed": ["finding-opened", "finding-worsened"],
  "server-recovered": ["server-unreachable", "server-stale", "server-unchecked"],
  "clean-up-ended": ["clean-up-pending"],
};

/** `news` neither starts nor ends anything for the channel that gets it. */
export type Step = "start" | "end" | "news";

export function stepOf(kind: AlertKind): Step {
  if (kind in STARTS_OF) return "end";
  return Object.values(STARTS_OF).some((starts) => starts.includes(kind)) ? "start" : "news";
}

export function topicOf({ subject }: Pick<AlertEvent, "subject">, serverId: number): string {
  if (!subject) return `server ${serverId}`;
  if (subject.findingId !== null) return `finding ${subject.findingId}`;
  return subject.operationId === null ? `index ${subject.indexId}` : `operation ${subject.operationId}`;
}

export type Origin = Pick<Alert, "serverId" | "serverName" | "tags">;

/** Where one channel stands on one topic. */
export interface Announcement {
  channelId: number;
  topic: string;
  /** A start was queued for the channel, and no end since. */
  isOpen: boolean;
  /** `event` was held back, and is to be sent once nothing holds it. */
  isOwed: boolean;
  /** The newest start. */
  event: AlertEvent;
  origin: Origin;
}

/** One event in a queued message. */
export interface MessageItem {
  topic: string;
  step: Step;
  event: AlertEvent;
  /** The listed alert that it is part of. */
  alert: Origin & Pick<Alert, "id" | "at">;
}
