import type { ReactNode } from "react";
import {
  CACHE_STATE_LABELS,
  describeData,
  formatComparison,
  formatRunTime,
  WORKLOAD_LABELS,
} from "@/server/lab/format/labels.ts";
import type { LabCell, LabRunSummary } from "@/server/lab/model/run.ts";
import { type Column, Table } from "../ui/table.tsx";
import { OutcomeWord } from "./cell-outcome.tsx";
import { largerSide, type Match } from "./run-matching.ts";

function CellName({ cell }: { cell: LabCell }): ReactNode {
  return (
    <>
      <p>
        {WORKLOAD_LABELS[cell.workload]}: {cell.candidate}
      </p>
      <p className="text-muted text-xs">
        {[describeData(cell), CACHE_STATE_LABELS[cell.cache], cell.ioMethod].filter(Boolean).join(" · ")}
      </p>
    </>
  );
}

function Result({ cell, run }: { cell: LabCell | null; run: LabRunSummary }): ReactNode {
  if (cell === null) return <p className="text-muted">not in this run</p>;
  const times = `${formatRunTime(cell.baselineMedianMs)} → ${formatRunTime(cell.candidateMedianMs)}`;
  return (
    <div className="tabular-nums lg:w-64">
      <p>
        {cell.ratio !== null && `${formatComparison(cell)} `}
        <OutcomeWord cell={cell} isRunning={run.status === "running"} />
      </p>
      <p className="whitespace-normal text-muted text-xs">
        {cell.status === "measured" ? times : cell.skipReason}
      </p>
    </div>
  );
}

interface MatchTableProps {
  runs: Record<"a" | "b", LabRunSummary>;
  matches: Match[];
}

export function MatchTable({ runs, matches }: MatchTableProps): ReactNode {
  const columns: Column<Match>[] = [
    { header: "Cell", cell: ({ plan }) => <CellName cell={plan} />, fill: true },
    { header: `Run ${runs.a.id}`, cell: ({ a }) => <Result cell={a} run={runs.a} /> },
    { header: `Run ${runs.b.id}`, cell: ({ b }) => <Result cell={b} run={runs.b} /> },
    {
      header: "Larger speed-up",
      cell(match) {
        const side = largerSide(match);
        if (side) return <span className="font-medium">Run {runs[side].id}</span>;
        return match.a?.interval && match.b?.interval && <span className="text-muted">not clear</span>;
      },
    },
  ];
  return <Table label="Cells" columns={columns} rows={matches} rowKey={({ plan }) => plan.key} />;
}
