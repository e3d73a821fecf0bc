import type { ReactNode } from "react";
import { LAB_EXPORT_FORMATS } from "@/server/lab/model/request.ts";
import type { LabCell, LabRun } from "@/server/lab/model/run.ts";
import { formatCount } from "@/server/platform/format/quantities.ts";
import { Needs } from "../accounts/access.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { PageHeader } from "../shell/page-header.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Age } from "../ui/time.tsx";
import { Verdict } from "../ui/verdict.tsx";
import { outcomeWord } from "./cell-outcome.tsx";
import { groupsOf } from "./cell-selection.ts";
import { HeatMap } from "./heat-map.tsx";
import { LabStatusLabel } from "./lab-status.tsx";
import { LAB_CRUMB } from "./lab-view.ts";
import { describeRequest } from "./lab-words.ts";
import { PairedBars } from "./paired-bars.tsx";
import { Regressions } from "./regressions.tsx";
import { RemoveLabRun } from "./remove-lab-run.tsx";
import { RunProgress } from "./run-progress.tsx";
import { PublishedSources, RunSetup } from "./run-setup.tsx";
import { SampleErrors } from "./sample-errors.tsx";
import { SweepCard } from "./sweep-card.tsx";

function RunVerdict({ run: { advice, cells, status } }: { run: LabRun }): ReactNode {
  const isRunning = status === "running";
  const tally = groupsOf(cells, (cell) => outcomeWord(cell, isRunning))
    .toSorted(([, a], [, b]) => b.length - a.length)
    .map(([word, { length }]) => `${formatCount(length)} ${word}`);
  const silence = isRunning ? "Nothing is measured yet." : "This run measured nothing.";
  return (
    <Verdict headline={advice[0] ?? silence}>
      Cells: {tally.join(", ")}.
      {status !== "succeeded" && advice.length > 0 && " The verdict rests on those measured so far."}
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
      {matrix.length > 0 && <HeatMap cells={matrix} isRunning={isRunning} />}
      {pairs.length > 0 && <PairedBars cells={pairs} isRunning={isRunning} />}
      {sweep.length > 0 && <SweepCard cells={sweep} isRunning={isRunning} />}
      <Regressions cells={cells} />
      <SampleErrors cells={cells} />
      <PublishedSources cells={cells} />
      <RunSetup run={run} />
      <Advice advice={run.advice} />
    </>
  );
}
