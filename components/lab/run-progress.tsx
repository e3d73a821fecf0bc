"use client";

import clsx from "clsx";
import { Play, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { useRequest } from "@/components/live/use-request.ts";
import { Button } from "@/components/ui/button.tsx";
import { PANEL } from "@/components/ui/card.tsx";
import { ConfirmRequest } from "@/components/ui/confirm.tsx";
import { Notice, ProblemNotice } from "@/components/ui/notice.tsx";
import { LAB_STATUS_LABELS } from "@/server/lab/format.ts";
import type { LabRunSummary } from "@/server/lab/model.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import { CellsBar } from "./lab-status.tsx";
import { describeDone, formatGuess } from "./lab-words.ts";
import { useLabProgress } from "./use-lab-progress.ts";

function describeState(run: LabRunSummary): [headline: string, detail: string] {
  const { status, progress, cancelRequested } = run;
  const done = describeDone(run);
  if (status === "succeeded") return [done, "Loading the results"];
  if (status !== "running") {
    const cause = status === "interrupted" ? "The process that ran it was stopped. " : "";
    return [
      `${LAB_STATUS_LABELS[status]} after ${done}`,
      `${cause}Resuming keeps the finished cells, and measures the rest.`,
    ];
  }
  if (cancelRequested) return [done, "Cancelling, and removing the scratch clusters"];
  if (progress === null) return [done, "Starting"];
  return [`${done}, about ${formatGuess(progress.remainingMs)} left`, progress.doing];
}

function describeSkipped(skippedCount: number): [headline: string, detail: string] {
  return [
    `${formatCounted(skippedCount, "cell was", "cells were")} skipped`,
    "Resuming tries skipped cells again, and keeps what was measured.",
  ];
}

/** For a run with cells left or skipped: how far it is, and the button that stops it or takes it further. */
export function RunProgress({
  known,
  skippedCount,
}: {
  known: LabRunSummary;
  skippedCount: number;
}): ReactNode {
  const { run, isSilent } = useLabProgress(known);
  const { sendAndRefresh, pending, refreshing, problem } = useRequest();
  const [headline, detail] =
    known.status === "succeeded" ? describeSkipped(skippedCount) : describeState(run);
  const busy = pending || refreshing;
  const ask = (action: "cancel" | "resume"): unknown =>
    sendAndRefresh("POST", `/lab-runs/${run.id}/${action}`);

  return (
    <section aria-label="Progress" className={clsx(PANEL, "flex flex-col gap-3 p-4")}>
      <div className="flex items-center justify-between gap-4">
        <div className="min-w-0">
          <p className="font-medium tabular-nums">{headline}</p>
          <p className="wrap-anywhere text-muted text-sm">{detail}</p>
        </div>
        <Needs role="admin">
          {known.status === "running" ? (
            <Button busy={busy || run.cancelRequested} onClick={() => ask("cancel")}>
              Cancel
            </Button>
          ) : (
            <Button variant="primary" icon={<Play />} busy={busy} onClick={() => ask("resume")}>
              Resume
            </Button>
          )}
        </Needs>
      </div>
      {run.status === "running" && <CellsBar run={run} className="w-full" />}
      {run.error && <Notice tone="danger" title={run.error} />}
      <ProblemNotice problem={problem} />
      {isSilent && (
        <Notice tone="warning" role="alert" title="Leafwatch is not answering.">
          This page may be out of date, and will refresh when Leafwatch is back.
        </Notice>
      )}
    </section>
  );
}

export function RemoveLabRun({ id }: { id: number }): ReactNode {
  return (
    <ConfirmRequest
      trigger={<Button icon={<Trash2 />}>Remove</Button>}
      title={`Remove lab run ${id}?`}
      confirmLabel="Remove run"
      method="DELETE"
      path={`/lab-runs/${id}`}
      leaveTo="/lab"
    >
      Its measurements are deleted too. This cannot be undone, so export them first if you want to keep them.
    </ConfirmRequest>
  );
}
