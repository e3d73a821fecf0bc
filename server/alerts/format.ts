import { FINDING_KIND_LABELS, formatSubject, SEVERITY_LABELS } from "../findings/format.ts";
import type { FindingKind } from "../findings/model.ts";
import { formatCounted } from "../platform/format/quantities.ts";
import { groupBy } from "../platform/model/grouping.ts";
import type { Alert, AlertKind, AlertSubject, Silence } from "./model/alert.ts";
import type { Channel, ChannelKind, Routing } from "./model/channel.ts";

export const ALERT_KIND_LABELS: Record<AlertKind, string> = {
  "finding-opened": "Finding opened",
  "finding-worsened": "Finding worsened",
  "finding-closed": "Finding closed",
  "forecast-crossing": "Nearing the bloat threshold",
  "server-unreachable": "Server unreachable",
  "server-stale": "Server stale",
  "server-unchecked": "Server unchecked",
  "server-recovered": "Server recovered",
  "operation-ended": "Operation ended",
  "clean-up-pending": "Clean-up pending",
  "clean-up-ended": "Clean-up ended",
  "statements-regressed": "Statements regressed",
};

export const CHANNEL_KIND_LABELS: Record<ChannelKind, string> = {
  webhook: "Webhook",
  slack: "Slack",
  email: "Email",
};

/** "200 findings opened". */
export function formatAlertCount(kind: AlertKind, count: number): string {
  if (kind === "forecast-crossing")
    return `${formatCounted(count, "index", "indexes")} nearing the bloat threshold`;
  if (kind === "statements-regressed")
    return `${formatCounted(count, "index change")} made statements cost more`;
  const [noun = "", verb] = ALERT_KIND_LABELS[kind].toLowerCase().split(" ");
  return `${formatCounted(count, noun)} ${verb}`;
}

export function formatAlertLevel({ severity, isResolved }: Pick<Alert, "severity" | "isResolved">): string {
  return isResolved ? "Resolved" : SEVERITY_LABELS[severity];
}

/** A webhook's receiver has only this label to tell the kinds of finding apart. */
export function labelledSummary(kind: FindingKind, summary: string): string {
  return `${FINDING_KIND_LABELS[kind]}. ${summary}`;
}

/** For people: without the label, if the sentence names the kind too. */
export function formatSummary({ summary }: Pick<AlertSubject, "summary">): string {
  const label = Object.values(FINDING_KIND_LABELS).find((one) => summary.startsWith(`${one}. `));
  if (!label) return summary;
  const sentence = summary.slice(`${label}. `.length);
  return new RegExp(`(^| )${label}\\b`, "i").test(sentence) ? sentence : summary;
}

/** An index with several findings is named once. The subjects of an alert are all in one database. */
export function firstNamed(
  { subjects, count }: Pick<Alert, "subjects" | "count">,
  most: number,
): { named: [name: string, subjects: AlertSubject[]][]; restCount: number } {
  const named = [...groupBy(subjects, formatSubject)].slice(0, most);
  return { named, restCount: subjects.length === 0 ? 0 : count - named.flatMap(([, own]) => own).length };
}

export function formatDestination({ origin, smtp }: Pick<Channel, "origin" | "smtp">): string {
  return smtp ? `${smtp.to.join(", ")} through ${smtp.host}:${smtp.port}` : `${origin}/…`;
}

export function formatRouting({ tags, minSeverity, kinds }: Routing): string {
  const servers = tags.length > 0 ? `servers tagged ${tags.join(" or ")}` : "every server";
  if (kinds?.length === 0) return `No alerts; only a digest of ${servers}`;
  const levels = { critical: "Critical alerts", warning: "Warnings and worse", info: "All alerts" };
  return `${levels[minSeverity]}${kinds ? ` of ${formatCounted(kinds.length, "kind")}` : ""} from ${servers}`;
}

export function formatSilenceScope(
  silence: Pick<Silence, "serverName" | "tag" | "kind" | "indexPattern">,
): string {
  const { serverName, tag, kind, indexPattern } = silence;
  const parts = [
    kind ? `“${ALERT_KIND_LABELS[kind]}”` : "Every alert",
    indexPattern && `about indexes or tables like ${indexPattern}`,
    serverName && `on ${serverName}`,
    tag && `with the tag ${tag}`,
    !serverName && !tag && "on every server",
  ];
  return parts.filter(Boolean).join(" ");
}
