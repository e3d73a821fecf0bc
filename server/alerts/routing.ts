import { formatSubject } from "../findings/format.ts";
import { SEVERITIES } from "../findings/model.ts";
import { matchesPattern } from "../platform/model/inputs.ts";
import {
  type Alert,
  type AlertEvent,
  type Announcement,
  type NewSilence,
  STARTS_OF,
  type Step,
  stepOf,
} from "./model/alert.ts";
import type { Routing } from "./model/channel.ts";

/** The server that an alert is about, or all the members of its cluster. */
export interface Scope {
  serverIds: number[];
  tags: string[];
}

export function isRouted(routing: Routing, alert: Pick<Alert, "kind" | "severity" | "tags">): boolean {
  return (
    SEVERITIES.indexOf(alert.severity) <= SEVERITIES.indexOf(routing.minSeverity) &&
    (routing.kinds?.includes(alert.kind) ?? true) &&
    (routing.tags.length === 0 || routing.tags.some((tag) => alert.tags.includes(tag)))
  );
}

type Progress = Pick<Announcement, "isOpen" | "isOwed">;

/** What a channel is sent of an event, if anything, and where it then stands on the topic, if that changes. */
export function decide(
  { routing, enabled }: { routing: Routing; enabled: boolean },
  before: Progress | undefined,
  event: Pick<Alert, "kind" | "severity" | "tags" | "isResolved">,
  isHeldBack: boolean,
): { step?: Step; after?: Progress } {
  const isTaken = isRouted(routing, event);
  const isSent = isTaken && enabled && !isHeldBack;
  const step = stepOf(event.kind);
  if (step === "news") return isSent ? { step } : {};
  if (step === "end") {
    const after = before && { isOpen: false, isOwed: false };
    if (before?.isOpen) return { step, after };
    // An end is sent without its start if it is a clean-up that needs a decision, or if the channel takes only ends.
    const takesStarts = STARTS_OF[event.kind]?.some((kind) => routing.kinds?.includes(kind) ?? true);
    return isSent && !(takesStarts && event.isResolved) ? { step: "news", after } : { after };
  }
  if (isSent) return { step, after: { isOpen: true, isOwed: false } };
  // A channel whose last message says that this had ended is corrected as soon as its routing allows.
  const wasToldOfEnd = before !== undefined && !before.isOpen && !before.isOwed;
  return isTaken || wasToldOfEnd ? { after: { isOpen: before?.isOpen ?? false, isOwed: true } } : {};
}

export function isSilencedBy(
  { serverId, tag, kind, indexPattern }: NewSilence,
  event: Pick<AlertEvent, "kind" | "subject">,
  scope: Scope,
  parent?: { schema: string; name: string },
): boolean {
  const names = [event.subject, parent].flatMap((index) => (index ? [index.name, formatSubject(index)] : []));
  return (
    (serverId === null || scope.serverIds.includes(serverId)) &&
    (tag === null || scope.tags.includes(tag)) &&
    (kind === null || kind === event.kind) &&
    (indexPattern === null || names.some((name) => matchesPattern(indexPattern, name)))
  );
}
