import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { PageHeader } from "@/components/shell/page-header.tsx";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { Age } from "@/components/ui/time.tsx";
import { Verdict } from "@/components/ui/verdict.tsx";
import {
  CACHE_STATE_LABELS,
  describeCell,
  describeData,
  formatComparison,
  formatRunTime,
  headlineOf,
} from "@/server/lab/format.ts";
import { LAB_EXPORT_FORMATS, type LabCell, type LabRun, type SampleError } from "@/server/lab/model.ts";
import { formatCount, formatCounted } from "@/server/platform/format/quantities.ts";
import { groupsOf } from "./cell-selection.ts";
import { HeatMap } from "./heat-map.tsx";
import { LabStatusLabel, outcomeWord } from "./lab-status.tsx";
import { LAB_CRUMB } from "./lab-view.ts";
import { describeRequest } from "./lab-words.ts";
import { PairedBars } from "./paired-bars.tsx";
import { RemoveLabRun, RunProgress } from "./run-progress.tsx";
import { PublishedSources, RunSetup } from "./run-setup.tsx";
import { SweepCard } from "./sweep-card.tsx";

const REGRESSION_COLUMNS: Column<LabCell>[] = [
  { header: "Candidate", cell: describeCell, fill: true },
  { header: "Against", cell: ({ baseline }) => baseline, from: "md" },
  {
    header: "Medians",
    cell: (cell) => `${formatRunTime(cell.baselineMedianMs)} → ${formatRunTime(cell.candidateMedianMs)}`,
    numeric: true,
    from: "sm",
  },
  {
    header: "Speed-up (95% interval)",
    cell: (cell) => <span className="font-medium text-danger">{formatComparison(cell)}</span>,
    numeric: true,
  },
];

/** Lists every slower cell, since the cards show only the cells that their selectors pick. */
function Regressions({ cells }: { cells: LabCell[] }): ReactNode {
  const slower = cells
    .filter(({ verdict }) => verdict === "slower")
    .sort((a, b) => (a.ratio ?? 0) - (b.ratio ?? 0));
  if (slower.length === 0) return null;
  return (
    <Card title="Slowdowns" description="Comparisons with a clear slowdown, the worst first.">
      <Table
        label="Regressions"
        columns={REGRESSION_COLUMNS}
        rows={slower}
        rowKey={({ key }) => key}
        capped
      />
    </Card>
  );
}

type Sampled = LabCell & { sampleError: SampleError };

const SAMPLE_ERROR_COLUMNS: Column<Sampled>[] = [
  { header: "Data", cell: describeData, fill: true },
  { header: "Cache", cell: ({ cache }) => CACHE_STATE_LABELS[cache] },
  { header: "io_method", cell: ({ ioMethod }) => ioMethod, from: "md" },
  { header: "Speed-up", cell: formatComparison, numeric: true, from: "md" },
  { header: "Density error", cell: ({ sampleError }) => sampleError.densityPoints.toFixed(2), numeric: true },
  {
    header: "Stated margin",
    cell: ({ sampleError }) => `± ${sampleError.densityMarginPoints.toFixed(2)}`,
    numeric: true,
  },
  {
    header: "Error in size after rebuild",
    cell: ({ sampleError }) => sampleError.rebuiltPoints.toFixed(2),
    numeric: true,
  },
];

function SampleErrors({ cells }: { cells: LabCell[] }): ReactNode {
  const sampled = cells.filter((cell): cell is Sampled => cell.sampleError !== null);
  if (sampled.length === 0) return null;
  return (
    <Card
      title="Error of sampled scans"
      description="The largest difference between a sampled scan and the exact scan, in percentage points. An index that is no larger than the sample is read whole, so it has no error."
    >
      <Table
        label="Sample errors"
        columns={SAMPLE_ERROR_COLUMNS}
        rows={sampled}
        rowKey={({ key }) => key}
        capped
      />
    </Card>
  );
}

function RunVerdict({ run }: { run: LabRun }): ReactNode {
  const { gains, advice, cells, status } = run;
  const isRunning = status === "running";
  const tally = groupsOf(cells, (cell) => outcomeWord(cell, isRunning))
    .toSorted(([, a], [, b]) => b.length - a.length)
    .map(([word, { length }]) => `${formatCount(length)} ${word}`);
  const silence = isRunning ? "Nothing is measured yet." : "This run measured nothing.";
  return (
    <Verdict headline={headlineOf(run) ?? silence}>
      {gains.slice(1).map((gain) => (
        <span key={gain} className="mb-1 block">
          {gain}
        </span>
      ))}
      This run has {formatCounted(cells.length, "comparison")}, called cells: {tally.join(", ")}.
      {status !== "succeeded" && advice.length > 0 && " These figures cover only the cells measured so far."}
    </Verdict>
  );
}

function Advice({ advice }: { advice: string[] }): ReactNode {
  if (advice.length === 0) return null;
  return (
    <Card title="Advice">
      <CardBody>
        <ul className="flex max-w-4xl list-disc flex-col gap-2 pl-4 marker:text-baseline">
          {advice.map((sentence) => (
            <li key={sentence}>{sentence}</li>
          ))}
        </ul>
      </CardBody>
    </Card>
  );
}

export function LabRunScreen({ run }: { run: LabRun }): ReactNode {
  const { cells, ...summary } = run;
  const isRunning = run.status === "running";
  const isSwept = ({ experiment }: LabCell): boolean => experiment === "combine-limit";
  const matrix = cells.filter(({ workload }) => workload === "pgstatindex");
  const pairs = cells.filter((cell) => !isSwept(cell));
  const sweep = cells.filter(isSwept);
  const skippedCount = cells.filter(({ status }) => status === "skipped").length;
  return (
    <>
      <PageHeader
        title={`Lab run ${run.id}`}
        trail={[LAB_CRUMB]}
        badges={<LabStatusLabel status={run.status} />}
        subtitle={
          <>
            {describeRequest(run.request)} · started <Age at={run.startedAt} />
          </>
        }
        actions={
          <>
            {run.doneCount > 0 && (
              <ExportMenu label="Every cell" path={`/lab-runs/${run.id}`} formats={LAB_EXPORT_FORMATS} />
            )}
            {!isRunning && (
              <Needs role="admin">
                <RemoveLabRun id={run.id} />
              </Needs>
            )}
          </>
        }
      />
      {(run.status !== "succeeded" || skippedCount > 0) && (
        <RunProgress known={summary} skippedCount={skippedCount} />
      )}
      <RunVerdict run={run} />
      {run.loadWarning && <Notice tone="warning" title={run.loadWarning} />}
      <Advice advice={run.advice} />
      {matrix.length > 0 && <HeatMap cells={matrix} isRunning={isRunning} />}
      {pairs.length > 0 && <PairedBars cells={pairs} isRunning={isRunning} />}
      {sweep.length > 0 && <SweepCard cells={sweep} isRunning={isRunning} />}
      <Regressions cells={cells} />
      <SampleErrors cells={cells} />
      <PublishedSources cells={cells} />
      <RunSetup run={run} />
    </>
  );
}
