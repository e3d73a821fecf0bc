import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { Button } from "@/components/ui/button.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { Status, type Tone } from "@/components/ui/status.tsx";
import { Age } from "@/components/ui/time.tsx";
import type { Run, RunStatus } from "@/server/runs/model.ts";
import { describeCounts, describeKind, describeProgress, percentDone } from "./run-words.ts";

const STATUSES: Record<RunStatus, { tone: Tone; label: string }> = {
  queued: { tone: "neutral", label: "Queued" },
  running: { tone: "active", label: "Running" },
  succeeded: { tone: "good", label: "Succeeded" },
  partial: { tone: "warning", label: "Partial" },
  failed: { tone: "danger", label: "Failed" },
  cancelled: { tone: "neutral", label: "Cancelled" },
};

export function RunStatusLabel({ run }: { run: Run }): ReactNode {
  const { tone, label } = STATUSES[run.status];
  return <Status tone={tone}>{label}</Status>;
}

export function RunProgress({ run, onCancel }: { run: Run; onCancel: () => void }): ReactNode {
  const percent = percentDone(run);
  return (
    <div className="flex min-w-0 grow basis-0 items-center gap-3 text-sm">
      <div
        role="progressbar"
        aria-label={`${describeKind(run)} progress`}
        aria-valuenow={percent}
        className="h-1.5 w-12 shrink-0 overflow-hidden rounded-full bg-line sm:w-32"
      >
        <div
          className="h-full bg-accent motion-safe:transition-[width]"
          style={{ width: `${Math.max(percent ?? 0, 4)}%` }}
        />
      </div>
      <p className="grow truncate text-muted tabular-nums">{describeProgress(run)}</p>
      <Needs role="operator">
        <Button variant="quiet" onClick={onCancel} disabled={run.cancelRequested}>
          Cancel
        </Button>
      </Needs>
    </div>
  );
}

export function RunOutcome({ run }: { run: Run }): ReactNode {
  return (
    <p className="wrap-anywhere flex flex-wrap items-center gap-x-2 text-sm">
      <RunStatusLabel run={run} />
      <span className="text-muted">
        {run.finishedAt && <Age at={run.finishedAt} />}
        {(run.exact || run.indexId !== null) && ` · ${describeKind(run)}`}
        {" · "}
        <TextLink href={`/runs/${run.id}`}>
          {run.status === "failed" ? "Details" : describeCounts(run)}
        </TextLink>
      </span>
    </p>
  );
}

interface RunFailureProps {
  title: string;
  run: Run | null | undefined;
  /** The problems that the page shows already. An error that tells of one of them is left out. */
  shownProblems?: (string | undefined)[];
}

export function RunFailure({ title, run, shownProblems = [] }: RunFailureProps): ReactNode {
  const error = run?.error;
  if (!error || shownProblems.some((shown) => shown && error.includes(shown))) return null;
  return (
    <Notice tone="danger" title={title}>
      {error}
    </Notice>
  );
}
