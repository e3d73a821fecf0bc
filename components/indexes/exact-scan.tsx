"use client";

import { ScanSearch } from "lucide-react";
import type { ReactNode } from "react";
import type { Source } from "@/server/clusters/model.ts";
import type { Run } from "@/server/runs/model.ts";
import { RunProgress } from "../runs/run-activity.tsx";
import { useRun } from "../runs/use-run.ts";
import { Button } from "../ui/button.tsx";

const LABELS: Record<Source, string> = {
  exact: "Exact scan",
  sampled: "Exact scan",
  rows: "Measure again",
  pgstattuple: "Full scan",
  estimate: "Estimate again",
};

const READS_EVERY_PAGE = "Reads every page of this index now, even beyond the page budget";
const SAMPLES_AGAIN =
  "Samples the table's rows now. Where pgstattuple is created, it also reads every page of this index, even beyond the page budget.";

function shortfall(run: Run | null): string | null {
  if (run?.status === "cancelled") return "The scan was cancelled.";
  if (run?.status === "failed") return `The scan failed. ${run.error ?? ""}`;
  if (run?.postponedCount) return "The budget ran out. Start the scan again to continue it.";
  return run?.measuredCount === 0 ? "The scan gave no page figures." : null;
}

interface ExactScanProps {
  indexId: number;
  /** The best that its database offers. */
  source: Source;
  knownRun: Run | undefined;
}

export function ExactScan({ indexId, source, knownRun }: ExactScanProps): ReactNode {
  const { active, ended, start, cancel, starting, problem } = useRun(
    `/indexes/${indexId}/snapshots`,
    knownRun,
  );
  const message = problem
    ? [problem.message, problem.fix].filter(Boolean).join(" ")
    : !active && shortfall(ended);
  return (
    <div className="flex min-w-0 grow flex-wrap items-center gap-x-3 gap-y-1 sm:justify-end">
      {message && (
        <p role="alert" className="wrap-anywhere text-ink text-sm">
          {message}
        </p>
      )}
      {active && (
        <div className="flex w-full min-w-0 sm:w-120">
          <RunProgress run={active} onCancel={cancel} />
        </div>
      )}
      <Button
        icon={<ScanSearch />}
        title={source === "estimate" ? undefined : source === "rows" ? SAMPLES_AGAIN : READS_EVERY_PAGE}
        className="text-ink"
        busy={starting || active !== null}
        onClick={() => start({ exact: source !== "estimate" })}
      >
        {LABELS[source]}
      </Button>
    </div>
  );
}
