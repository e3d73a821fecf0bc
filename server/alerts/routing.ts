import { formatSubject } from "../format/alerts.ts";
import type { Alert, AlertEvent, NewSilence } from "../model/alert.ts";
import type { Routing } from "../model/alert-channel.ts";
import { matchesPattern } from "../model/database.ts";
import { SEVERITIES } from "../model/finding.ts";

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
