import type { Alert, AlertEvent, AlertKind } from "./alert.ts";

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
