import { formatAlertCount } from "../format/alerts.ts";
import { ALERT_KINDS, type Alert, type AlertEvent, type AlertMessage } from "../model/alert.ts";
import { SEVERITIES } from "../model/finding.ts";

const MOST_SUBJECTS = 10;
const MOST_ALERTS = 50;

export type Group = Omit<Alert, "id" | "at" | "serverId" | "serverName" | "tags">;

/** Events that are routed alike become one alert. Their order decides which of them it names. */
export function groupEvents(events: (AlertEvent & { isSilenced: boolean })[], serverId: number): Group[] {
  const groups = new Map<string, Group>();
  for (const { subject, ...event } of events) {
    const key = JSON.stringify([event.kind, event.severity, event.isSilenced, subject?.database]);
    const group = groups.get(key) ?? { ...event, count: 0, subjects: [] };
    groups.set(key, group);
    group.count += 1;
    if (subject && group.subjects.length < MOST_SUBJECTS) group.subjects.push(subject);
  }
  return [...groups.values()].map((group) => {
    const { kind, count, subjects } = group;
    if (count === 1) return group;
    const findings = `/findings?server=${serverId}${kind === "finding-closed" ? "&state=closed" : ""}`;
    return {
      ...group,
      title: `${formatAlertCount(kind, count)} in ${subjects[0]?.database}`,
      path: kind.startsWith("finding-") ? findings : `/servers/${serverId}`,
    };
  });
}

function rank({ isResolved, severity }: Alert): number {
  return SEVERITIES.indexOf(severity) + (isResolved ? SEVERITIES.length : 0);
}

/** Adds one server's alerts to a message that has not been sent yet, or starts one. */
export function withAlerts(message: AlertMessage | null, added: Alert[]): AlertMessage {
  const counts = { ...message?.counts };
  for (const { kind, count } of added) counts[kind] = (counts[kind] ?? 0) + count;
  const alerts = [...(message?.alerts ?? []), ...added].sort((a, b) => rank(a) - rank(b));
  const totals = ALERT_KINDS.flatMap((kind) => (counts[kind] ? formatAlertCount(kind, counts[kind]) : []));
  const title = `${alerts[0]?.serverName}: ${alerts.length === 1 ? alerts[0]?.title : totals.join(", ")}`;
  return { type: "alerts", title, counts, alerts: alerts.slice(0, MOST_ALERTS), digest: null };
}

export function plainMessage(type: "test" | "digest", title: string): AlertMessage {
  return { type, title, counts: {}, alerts: [], digest: null };
}
