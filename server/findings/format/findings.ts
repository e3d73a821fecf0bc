import { formatCount, formatCounted, formatNames } from "../../platform/format/quantities.ts";
import {
  type FindingCounts,
  type FindingKind,
  type FindingState,
  type FindingSubject,
  SEVERITIES,
  type Severity,
} from "../model/finding.ts";

export const FINDING_KIND_LABELS: Record<FindingKind, string> = {
  bloat: "Bloat",
  "dead-entries": "Dead entries",
  "dead-edge": "Dead edge",
  fragmented: "Fragmented",
  unused: "Unused",
  duplicate: "Duplicate",
  redundant: "Redundant",
  invalid: "Invalid",
  "gin-pending": "Pending list",
};

export const SEVERITY_LABELS: Record<Severity, string> = {
  critical: "Critical",
  warning: "Warning",
  info: "Info",
};

export const FINDING_STATE_LABELS: Record<FindingState, string> = {
  open: "Open",
  waiting: "Waiting",
  snoozed: "Snoozed",
  dismissed: "Dismissed",
  closed: "Closed",
};

export function totalFindings(counts: FindingCounts): number {
  return counts.critical + counts.warning + counts.info;
}

/** "1 critical", "2 warnings", "3 info". */
export function formatSeverityCount(severity: Severity, count: number): string {
  return severity === "warning" ? formatCounted(count, "warning") : `${formatCount(count)} ${severity}`;
}

/** "1 critical and 2 warnings". Empty without any. */
export function formatFindingCounts(counts: FindingCounts): string {
  const present = SEVERITIES.filter((severity) => counts[severity] > 0);
  return formatNames(
    present.map((severity) => formatSeverityCount(severity, counts[severity])),
    SEVERITIES.length,
  );
}

type Named = Pick<FindingSubject, "schema" | "name">;

/** "public.orders", or a database's name. */
export function formatSubject({ schema, name }: Named): string {
  return schema === null ? name : `${schema}.${name}`;
}

/** "public.orders in shop", or "the database shop". */
export function formatSubjectInDatabase(subject: Named & { database: string }): string {
  return `${subject.schema === null ? "the database" : `${formatSubject(subject)} in`} ${subject.database}`;
}
