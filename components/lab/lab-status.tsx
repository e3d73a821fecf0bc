import clsx from "clsx";
import type { ReactNode } from "react";
import { LAB_STATUS_LABELS } from "@/server/lab/format/labels.ts";
import type { LabRunSummary, LabStatus } from "@/server/lab/model/run.ts";
import { Status, type Tone } from "../ui/status.tsx";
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
