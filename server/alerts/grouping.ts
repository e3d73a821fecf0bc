import { SEVERITIES } from "../findings/model.ts";
import { formatCounted } from "../platform/format/quantities.ts";
import { formatAlertCount, labelledSummary } from "./format.ts";
import {
  ALERT_KINDS,
  type Alert,
  type AlertEvent,
  type AlertMessage,
  type MessageItem,
} from "./model/alert.ts";

const MOST_SUBJECTS = 10;
const MOST_ALERTS = 50;

export type Group = Omit<Alert, "id" | "at" | "serverId" | "serverName" | "tags">;

type Grouped = Pick<Alert, "kind" | "severity" | "isSilenced"> & { subject?: AlertEvent["subject"] };

/** The indexes under a changed collation are one event, which must not be lost among other findings. */
function isCollationChange({ kind, subject }: Pick<Grouped, "kind" | "subject">): boolean {
  return (
    kind !== "finding-closed" &&
    subject?.summary.startsWith(labelledSummary("collation-changed", "")) === true
  );
}

export function groupKey({ kind, severity, isSilenced, subject }: Grouped): string {
  return JSON.stringify([
    kind,
    severity,
    isSilenced,
    subject?.database,
    isCollationChange({ kind, subject }),
  ]);
}

/** Events that are routed alike become one alert. Their order decides which of them it names. */
export function groupEvents(events: (AlertEvent & { isSilenced: boolean })[], serverId: number): Group[] {
  const groups = new Map<string, Group>();
  for (const { subject, ...event } of events) {
    const key = groupKey({ ...event, subject });
    const group = groups.get(key) ?? { ...event, count: 0, subjects: [] };
    groups.set(key, group);
    group.count += 1;
    if (subject && group.subjects.length < MOST_SUBJECTS) group.subjects.push(subject);
  }
  return [...groups.values()].map((group) => {
    const { kind, count, subjects, path } = group;
    if (count === 1) return group;
    const findings = `/findings?server=${serverId}${kind === "finding-closed" ? "&state=closed" : ""}`;
    const isCollation = isCollationChange({ kind, subject: subjects[0] });
    const what = isCollation
      ? `A collation changed under ${formatCounted(count, "index", "indexes")}`
      : formatAlertCount(kind, count);
    return {
      ...group,
      title: `${what} in ${subjects[0]?.database}`,
      // An alert about a removed server points at the list of alerts, since the server's pages are gone.
      path:
        path === "/alerts"
          ? path
          : kind.startsWith("finding-")
            ? `${findings}${isCollation ? "&kind=collation-changed" : ""}`
            : `/servers/${serverId}`,
    };
  });
}

function rank({ isResolved, severity }: Alert): number {
  return SEVERITIES.indexOf(severity) + (isResolved ? SEVERITIES.length : 0);
}

/** One channel's share of one server's alerts. */
export function messageOf(items: MessageItem[]): AlertMessage {
  const listed = new Map(items.map(({ alert }) => [alert.id, alert]));
  const alerts = [...listed.values()]
    .flatMap((alert) => {
      const own = items.filter((item) => item.alert.id === alert.id);
      const events = own.map(({ event }) => ({ ...event, isSilenced: false }));
      return groupEvents(events, alert.serverId).map((group) => ({ ...alert, ...group }));
    })
    .sort((a, b) => rank(a) - rank(b));
  const counts: AlertMessage["counts"] = {};
  for (const { kind, count } of alerts) counts[kind] = (counts[kind] ?? 0) + count;
  const totals = ALERT_KINDS.flatMap((kind) => (counts[kind] ? formatAlertCount(kind, counts[kind]) : []));
  const title = `${alerts[0]?.serverName}: ${alerts.length === 1 ? alerts[0]?.title : totals.join(", ")}`;
  return { type: "alerts", title, counts, alerts: alerts.slice(0, MOST_ALERTS), digest: null };
}

export function plainMessage(type: "test" | "digest", title: string): AlertMessage {
  return { type, title, counts: {}, alerts: [], digest: null };
}
