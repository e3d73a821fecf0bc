import type { ReactNode } from "react";
import { Card } from "@/components/ui/card.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { Status } from "@/components/ui/status.tsx";
import type { SafetyCheck } from "@/server/maintenance/model/operation.ts";

const TOPICS: Record<SafetyCheck["topic"], string> = {
  enabled: "Enabled",
  paused: "Pause switch",
  connection: "Connection",
  rights: "Privileges",
  index: "Index",
  release: "Version",
  transactions: "Transactions",
  maintenance: "Other work",
  lag: "Standby lag",
  wal: "WAL held",
  room: "Disk",
  memory: "Memory",
  "disk-guard": "Disk guard",
  window: "Stop time",
  integrity: "Integrity",
  duplicates: "Duplicates",
  gain: "Bloat",
};

const STATUSES = {
  failed: { tone: "danger", label: "Failed", rank: 0 },
  warning: { tone: "warning", label: "Warning", rank: 1 },
  ok: { tone: "good", label: "OK", rank: 2 },
} as const;

const LOGIN = { anchor: "", label: "See the maintenance login" };
const LIMITS = { anchor: "#limits", label: "See the limits" };

/** The topics that a maintenance setting may put right, and the card that holds it. */
const SETTINGS: Partial<Record<SafetyCheck["topic"], { anchor: string; label: string }>> = {
  enabled: { anchor: "", label: "Open the maintenance settings" },
  connection: LOGIN,
  rights: LOGIN,
  transactions: LIMITS,
  lag: LIMITS,
  wal: LIMITS,
  room: LIMITS,
  "disk-guard": LIMITS,
};

function CheckRow({ check, settingsHref }: { check: SafetyCheck; settingsHref: string }): ReactNode {
  const { topic, status, summary, fix } = check;
  const setting = status !== "ok" && SETTINGS[topic];
  return (
    <li className="grid gap-x-4 gap-y-1 border-t px-4 py-1.5 text-sm sm:grid-cols-[12rem_1fr]">
      <div className="grid h-5 grid-cols-[6.75rem_1fr] items-center">
        <span className="font-medium">{TOPICS[topic]}</span>
        <Status tone={STATUSES[status].tone}>{STATUSES[status].label}</Status>
      </div>
      <div className="wrap-anywhere min-w-0">
        <p>{summary}</p>
        {fix && <p className="whitespace-pre-line text-muted">{fix}</p>}
        {setting && <TextLink href={settingsHref + setting.anchor}>{setting.label}</TextLink>}
        {topic === "paused" && status === "failed" && (
          <TextLink href="/operations">Resume it under Rebuilds</TextLink>
        )}
      </div>
    </li>
  );
}

interface SafetyChecksProps {
  checks: SafetyCheck[];
  description: ReactNode;
  /** The primary's maintenance settings. */
  settingsHref: string;
}

export function SafetyChecks({ checks, description, settingsHref }: SafetyChecksProps): ReactNode {
  const worstFirst = checks.toSorted((a, b) => STATUSES[a.status].rank - STATUSES[b.status].rank);
  return (
    <Card id="checks" title="Checks" description={description}>
      <ul>
        {worstFirst.map((check) => (
          <CheckRow key={`${check.topic} ${check.summary}`} {...{ check, settingsHref }} />
        ))}
      </ul>
    </Card>
  );
}
