"use client";

import type { ReactNode } from "react";
import {
  CACHE_STATE_LABELS,
  formatComparison,
  formatRows,
  formatRunTime,
  WORKLOAD_LABELS,
} from "@/server/lab/format.ts";
import type { LabCell } from "@/server/lab/model.ts";
import { formatCount, isTooWide } from "@/server/platform/format/quantities.ts";
import { SweepChart } from "../charts/sweep-chart.tsx";
import { Card } from "../ui/card.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { distinct, groupsOf } from "./cell-selection.ts";
import { useCellSelection } from "./cell-selectors.tsx";
import { OutcomeWord, outcomeLine, outcomeWord } from "./lab-status.tsx";

/** One wide interval must not flatten the curves, so a whisker may run off the top. */
const MOST_HEADROOM = 2;

function limitOf({ ioCombineLimitKb }: LabCell): string {
  return `${ioCombineLimitKb} kB`;
}

function whiskerOf({ interval }: LabCell): LabCell["interval"] {
  return interval && isTooWide(interval) ? null : interval;
}

function columnsOf(isRunning: boolean): Column<LabCell>[] {
  const measured = (header: string, text: (cell: LabCell) => string): Column<LabCell> => ({
    header,
    numeric: true,
    cell: (cell) => cell.status === "measured" && text(cell),
  });
  return [
    { header: "Cache", cell: ({ cache }) => CACHE_STATE_LABELS[cache], fill: true },
    { header: "Limit", cell: limitOf, numeric: true },
    measured("Baseline", (cell) => formatRunTime(cell.baselineMedianMs)),
    measured("Candidate", (cell) => formatRunTime(cell.candidateMedianMs)),
    measured(
      "Read calls",
      (cell) => `${formatCount(cell.baselineReadCalls)} → ${formatCount(cell.candidateReadCalls)}`,
    ),
    measured("Speed-up (95% interval)", formatComparison),
    { header: "Verdict", cell: (cell) => <OutcomeWord {...{ cell, isRunning }} /> },
  ];
}

interface CurveProps {
  name: string;
  cells: LabCell[];
  highestRatio: number;
  isRunning: boolean;
}

function Curve({ name, cells, highestRatio, isRunning }: CurveProps): ReactNode {
  const points = cells.map((cell) => ({
    setting: limitOf(cell),
    ratio: cell.ratio,
    interval: whiskerOf(cell),
    note: outcomeLine(cell, isRunning),
  }));
  const gaps = groupsOf(
    cells.filter(({ ratio }) => ratio === null),
    (cell) => [outcomeWord(cell, isRunning), cell.skipReason].filter(Boolean).join(". "),
  );
  return (
    <figure className="min-w-0 grow basis-80">
      <figcaption className="px-4 font-medium text-xs">{name}</figcaption>
      {cells.some(({ ratio }) => ratio !== null) && (
        <SweepChart label={`Speed-up by io_combine_limit, ${name}`} {...{ points, highestRatio }} />
      )}
      {gaps.map(([why, missing]) => (
        <p key={why} className="wrap-anywhere px-4 pt-1 text-muted text-xs">
          {distinct(missing.map(limitOf)).join(", ")}: {why}
        </p>
      ))}
    </figure>
  );
}

/** `cells` are the sweep's, and not empty. */
export function SweepCard({ cells: all, isRunning }: { cells: LabCell[]; isRunning: boolean }): ReactNode {
  const { cells, selectors } = useCellSelection("sweep", all, ["workload", "rows", "ioMethod"]);
  const [{ workload, rows, ioMethod, baseline }] = cells as [LabCell];
  const highestRatio = Math.min(
    Math.max(...cells.map((cell) => whiskerOf(cell)?.high ?? cell.ratio ?? 0)),
    MOST_HEADROOM * Math.max(...cells.map(({ ratio }) => ratio ?? 0)),
  );
  return (
    <Card
      title="Speed-up by io_combine_limit"
      description={`${WORKLOAD_LABELS[workload]} of ${formatRows(rows)} rows with ${ioMethod}, against ${baseline}. Whiskers are 95% intervals, left out where they are very wide. The dashed line marks no change.`}
      actions={selectors}
    >
      <div className="flex flex-wrap gap-y-3 border-t py-3">
        {groupsOf(cells, ({ cache }) => CACHE_STATE_LABELS[cache]).map(([name, own]) => (
          <Curve key={name} cells={own} {...{ name, highestRatio, isRunning }} />
        ))}
      </div>
      <Disclosure label="Times and read calls">
        <Table label="Sweep" columns={columnsOf(isRunning)} rows={cells} rowKey={({ key }) => key} />
      </Disclosure>
    </Card>
  );
}
