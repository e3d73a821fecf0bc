import clsx from "clsx";
import type { ReactNode } from "react";
import { Status, type Tone } from "@/components/ui/status.tsx";
import { describeOutcome, formatComparison, LAB_STATUS_LABELS } from "@/server/lab/format.ts";
import type { LabCell, LabRunSummary, LabStatus } from "@/server/lab/model.ts";
import { describeDone } from "./lab-words.ts";

const TONES: Record<LabStatus, Tone> = {
  running: "active",
  succeeded: "good",
  cancelled: "neutral",
  interrupted: "warning",
  failed: "danger",
};

export function LabStatusLabel({ status }: { status: LabStatus }): ReactNode {
  return <Status tone={TONES[status]}>{LAB_STATUS_LABELS[status]}</Status>;
}

export function CellsBar({ run, className }: { run: LabRunSummary; className: string }): ReactNode {
  return (
    <div
      role="progressbar"
      aria-label={`Progress of lab run ${run.id}`}
      aria-valuenow={run.doneCount}
      aria-valuemax={run.cellCount}
      aria-valuetext={describeDone(run)}
      className={clsx("h-1.5 overflow-hidden rounded-full bg-line", className)}
    >
      <div
        className="h-full min-w-1 bg-accent"
        style={{ width: `${(100 * run.doneCount) / run.cellCount}%` }}
      />
    </div>
  );
}

/** A cell with no result is "waiting" while its run goes on, and "not run" afterwards. */
export function outcomeWord(cell: LabCell, isRunning: boolean): string {
  return cell.status === "waiting" && isRunning ? "waiting" : describeOutcome(cell);
}

/** All that is known of a cell's outcome, in a line. */
export function outcomeLine(cell: LabCell, isRunning: boolean): string {
  const word = outcomeWord(cell, isRunning);
  if (cell.skipReason !== null) return `${word}: ${cell.skipReason}`;
  return cell.ratio === null ? word : `${formatComparison(cell)}, ${word}`;
}

export function OutcomeWord({ cell, isRunning }: { cell: LabCell; isRunning: boolean }): ReactNode {
  const look = { faster: "font-medium text-good", slower: "font-medium text-danger" }[cell.verdict as string];
  return (
    <span className={clsx("whitespace-nowrap", look ?? "text-muted")}>{outcomeWord(cell, isRunning)}</span>
  );
}
