import clsx from "clsx";
import type { ReactNode } from "react";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { type Fact, Facts } from "@/components/ui/facts.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { Instant } from "@/components/ui/time.tsx";
import { describeSession } from "@/server/maintenance/format.ts";
import type { Operation } from "@/server/maintenance/model/operation.ts";
import { formatBytes, formatCount, formatDuration } from "@/server/platform/format/quantities.ts";
import { formatSpan } from "@/server/platform/format/times.ts";
import { CancelOperation } from "./controls.tsx";
import { describePhase } from "./operation-words.ts";

const MOST_SESSIONS = 10;

function PhaseBar({ fraction }: { fraction: number | null }): ReactNode {
  const percent = fraction === null ? undefined : Math.floor(100 * fraction);
  return (
    <div
      role="progressbar"
      aria-label="Progress of this phase"
      aria-valuenow={percent}
      className="h-1.5 overflow-hidden rounded-full bg-line"
    >
      <div
        className={clsx(
          "h-full",
          percent === undefined
            ? "fill-hatched text-accent motion-safe:animate-pulse"
            : "bg-accent motion-safe:transition-[width]",
        )}
        style={{ width: `${percent ?? 100}%` }}
      />
    </div>
  );
}

function factsOf({ preview, progress, startedAt, queuedAt, stopAt }: Operation, nowMs: number): Fact[] {
  const facts: Fact[] = [
    [
      startedAt ? "Running for" : "Queued for",
      formatSpan(Math.max(0, nowMs - Date.parse(startedAt ?? queuedAt))),
    ],
  ];
  if (preview) facts.push(["Expected, without waits", formatDuration(preview.expectedMs)]);
  if (progress)
    facts.push(["Standby lag", progress.lagBytes === null ? "none seen" : formatBytes(progress.lagBytes)]);
  facts.push(["Stops at", stopAt ? <Instant key="stop" at={stopAt} /> : "no stop time"]);
  return facts;
}

export function ProgressCard({ operation, nowMs }: { operation: Operation; nowMs: number }): ReactNode {
  const { id, progress, preview, cancelRequested } = operation;
  const steps = preview?.steps ?? [];
  const position = steps.findIndex(({ status }) => status === "running");
  const sessions = progress?.waitingFor ?? [];
  const lines = sessions.slice(0, MOST_SESSIONS).map(describeSession);
  if (sessions.length > MOST_SESSIONS) lines.push(`and ${formatCount(sessions.length - MOST_SESSIONS)} more`);
  return (
    <Card
      title="Progress"
      description={
        position >= 0 && (
          <span className="wrap-anywhere">
            Step {formatCount(position + 1)} of {formatCount(steps.length)}: {steps[position]?.quotedName}
          </span>
        )
      }
      actions={<CancelOperation id={id} isRequested={cancelRequested} />}
    >
      <CardBody>
        <div className="flex flex-col gap-2">
          <p className="font-medium tabular-nums">{describePhase(operation)}</p>
          <PhaseBar fraction={progress?.fraction ?? null} />
        </div>
        {lines.length > 0 && (
          <Notice tone="warning" title="Waiting for">
            {lines.join("\n")}
          </Notice>
        )}
        <Facts facts={factsOf(operation, nowMs)} />
      </CardBody>
    </Card>
  );
}
