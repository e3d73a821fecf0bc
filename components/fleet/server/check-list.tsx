import type { ReactNode } from "react";
import { Card } from "@/components/ui/card.tsx";
import { CodeBlock } from "@/components/ui/code-block.tsx";
import { Fold } from "@/components/ui/fold.tsx";
import { Status } from "@/components/ui/status.tsx";
import { Age } from "@/components/ui/time.tsx";
import type { Check, ConnectionReport, Source } from "@/server/clusters/model.ts";

const SOURCE_TOPICS: Check["topic"][] = ["extension", "rows", "pgstattuple", "statistics"];

function has({ commands }: Check, language: "sql" | "shell"): boolean {
  return commands.some((command) => command.language === language);
}

/** Something could be created to get better figures. An extension that is created but broken is a fault. */
function isOptional(check: Check): boolean {
  return check.status === "warning" && SOURCE_TOPICS.includes(check.topic) && has(check, "sql");
}

/** It takes files on the database's host, which no managed service allows. */
function needsOwnHost(check: Check): boolean {
  return isOptional(check) && has(check, "shell");
}

export function easiestFirst(a: Check, b: Check): number {
  const rank = (check: Check): number => Number(isOptional(check)) + Number(needsOwnHost(check));
  return rank(a) - rank(b);
}

export function isFault(check: Check): boolean {
  return check.status !== "ok" && !isOptional(check);
}

const STATUSES = {
  ok: { tone: "good", label: "OK" },
  optional: { tone: "neutral", label: "Optional" },
  warning: { tone: "warning", label: "Warning" },
  failed: { tone: "danger", label: "Failed" },
} as const;

function Remedy({ check }: { check: Check }): ReactNode {
  const steps = (
    <>
      {check.fix && <p className="text-muted">{check.fix}</p>}
      {check.commands.map((command) => (
        <CodeBlock key={command.text} {...command} />
      ))}
    </>
  );
  if (!needsOwnHost(check)) return steps;
  return (
    <>
      <p className="text-muted">That is normal on a managed service, and Leafwatch works without it.</p>
      <Fold label="Install it on a server of your own">{steps}</Fold>
    </>
  );
}

/** `children` say where it applies. */
export function CheckItem({ check, children }: { check: Check; children?: ReactNode }): ReactNode {
  const isOffer =
    isOptional(check) || check.topic === "update" || (check.topic === "integrity" && check.fix !== null);
  const { tone, label } = STATUSES[isOffer ? "optional" : check.status];
  return (
    <li className="grid gap-x-4 gap-y-1 border-t px-4 py-2.5 text-sm sm:grid-cols-[11rem_1fr]">
      <div className="grid h-5 grid-cols-[5.75rem_1fr] items-center">
        <span className={check.topic === "pgstattuple" ? "font-medium" : "font-medium capitalize"}>
          {check.topic}
        </span>
        <Status tone={tone}>{label}</Status>
      </div>
      <div className="wrap-anywhere flex min-w-0 flex-col gap-1.5">
        {children}
        <p>{check.summary}</p>
        <Remedy check={check} />
      </div>
    </li>
  );
}

function CheckList({ checks }: { checks: Check[] }): ReactNode {
  return (
    <ul aria-label="Checks">
      {checks.map((check) => (
        <CheckItem key={`${check.topic} ${check.summary}`} check={check} />
      ))}
    </ul>
  );
}

interface ChecksCardProps extends Pick<ConnectionReport, "checks" | "checkedAt"> {
  title: string;
  actions?: ReactNode;
}

export function ChecksCard({ title, checks, checkedAt, actions }: ChecksCardProps): ReactNode {
  const description = (
    <>
      Checked <Age at={checkedAt} />.
    </>
  );
  return (
    <Card {...{ title, description, actions }}>
      <CheckList checks={checks} />
    </Card>
  );
}

const SCANNED = "come from the leafwatch extension";
const ORIGINS: Record<Source, string> = {
  exact: SCANNED,
  sampled: SCANNED,
  rows: "come from a row sample of each table",
  pgstattuple: "come from stock pgstattuple",
  estimate: "are estimates from the catalog",
};

export function TestResult({ report: { source, checks } }: { report: ConnectionReport }): ReactNode {
  return (
    <>
      {source && (
        <p className="border-t bg-subtle px-4 py-2.5 text-sm">
          <span className="font-medium">
            {checks.some(isFault) ? "Connected, with a warning." : "Ready to watch."}
          </span>{" "}
          Figures for this database {ORIGINS[source]}. Other databases use the best source that the role may
          use there.
        </p>
      )}
      <CheckList checks={checks.toSorted(easiestFirst)} />
    </>
  );
}
