import clsx from "clsx";
import { Fragment, type ReactNode } from "react";
import { Link, TextLink } from "@/components/ui/link.tsx";
import { Status, type Tone } from "@/components/ui/status.tsx";
import {
  FINDING_KIND_LABELS,
  formatSeverityCount,
  SEVERITY_LABELS,
  totalFindings,
} from "@/server/findings/format.ts";
import { type FindingCounts, SEVERITIES, type Severity } from "@/server/findings/model.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import { findingsHref } from "./finding-view.ts";

const TONES: Record<Severity, Tone> = { critical: "danger", warning: "warning", info: "neutral" };

export const SEVERITY_LOOKS: Record<Severity, string> = {
  critical: "border-danger/30 bg-danger-soft text-danger",
  warning: "border-warning/30 bg-warning-soft text-warning",
  info: "bg-subtle text-muted",
};

const BADGE = "shrink-0 whitespace-nowrap rounded border px-1.5 font-normal text-xs";

export function SeverityStatus({ severity }: { severity: Severity }): ReactNode {
  return <Status tone={TONES[severity]}>{SEVERITY_LABELS[severity]}</Status>;
}

/** One badge for each kind, at its worst severity. Nothing without findings. */
export function FindingBadges({ findings }: Pick<WatchedIndex, "findings">): ReactNode {
  return findings
    .filter(({ kind }, position) => findings.findIndex((other) => other.kind === kind) === position)
    .map(({ kind, severity }) => (
      <span key={kind} title={SEVERITY_LABELS[severity]} className={clsx(BADGE, SEVERITY_LOOKS[severity])}>
        {FINDING_KIND_LABELS[kind]}
        {severity === "critical" ? ", critical" : <span className="sr-only">, {severity}</span>}
      </span>
    ));
}

/** Leads to the inbox. Nothing without findings: none does not mean healthy where nothing was measured. */
export function FindingCountsLink(props: { counts: FindingCounts; serverId?: number }): ReactNode {
  const { counts, serverId } = props;
  if (totalFindings(counts) === 0) return null;
  return (
    <Link href={findingsHref({ server: serverId })} className="group inline-flex gap-1 align-middle">
      <span className="sr-only">Findings: </span>
      {SEVERITIES.filter((severity) => counts[severity] > 0).map((severity) => (
        <span
          key={severity}
          className={clsx(BADGE, SEVERITY_LOOKS[severity], "py-0.5 group-hover:underline")}
        >
          {formatSeverityCount(severity, counts[severity])}
        </span>
      ))}
    </Link>
  );
}

const STATES = ["waiting", "snoozed", "dismissed"] as const;

/** How many findings are raised, and yet not among the open ones. */
export type HeldBack = Record<(typeof STATES)[number], number>;

interface HeldBackProps {
  counts: HeldBack;
  server?: number | null;
  database?: string;
}

export function HeldBackLinks({ counts, server, database }: HeldBackProps): ReactNode {
  return STATES.filter((state) => counts[state] > 0).map((state) => (
    <Fragment key={state}>
      {" "}
      <TextLink href={findingsHref({ server, database, state })}>
        {formatCounted(counts[state], "finding is", "findings are")} {state}
      </TextLink>
      .
    </Fragment>
  ));
}
