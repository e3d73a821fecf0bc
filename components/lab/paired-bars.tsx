"use client";

import clsx from "clsx";
import type { ReactNode } from "react";
import { READ_PATH_LABELS } from "@/server/catalog/format.ts";
import {
  CACHE_STATE_LABELS,
  describeData,
  formatComparison,
  formatPublished,
  formatRunTime,
  WORKLOAD_LABELS,
} from "@/server/lab/format.ts";
import type { LabCell } from "@/server/lab/model.ts";
import { formatBytes, formatCount, UNKNOWN } from "@/server/platform/format/quantities.ts";
import { Card } from "../ui/card.tsx";
import { distinct } from "./cell-selection.ts";
import { useCellSelection } from "./cell-selectors.tsx";
import { OutcomeWord } from "./lab-status.tsx";

const MOST_PAIRS = 8;
const ROW = "grid gap-x-6 gap-y-1.5 px-4 md:grid-cols-[13rem_1fr_10.5rem]";
const BARS = "grid grid-cols-[6.75rem_1fr_3.5rem_4rem] items-center gap-x-1 sm:gap-x-3";

interface Side {
  name: string;
  ms: number;
  /** Undefined for a side that is only a yardstick. */
  readCalls?: number | null;
  look: string;
}

function sidesOf(cell: LabCell): Side[] {
  const sides = [
    { name: "Stock pgstattuple", ms: cell.stockMedianMs, look: "fill-hatched text-baseline" },
    {
      name: cell.baseline,
      ms: cell.baselineMedianMs,
      readCalls: cell.baselineReadCalls,
      look: "bg-baseline",
    },
    {
      name: cell.candidate,
      ms: cell.candidateMedianMs,
      readCalls: cell.candidateReadCalls,
      look: "bg-accent",
    },
    { name: "Plain file read", ms: cell.fileReadMedianMs, look: "fill-dotted text-baseline" },
  ];
  return sides.flatMap(({ ms, ...side }) => (ms === null ? [] : [{ ...side, ms }]));
}

function Bars({ sides }: { sides: Side[] }): ReactNode {
  const longestMs = Math.max(...sides.map(({ ms }) => ms));
  return sides.map(({ name, ms, readCalls, look }) => (
    <div key={name} className={clsx(BARS, "text-xs tabular-nums", readCalls === undefined && "text-muted")}>
      <span>{name}</span>
      <span
        className={clsx("h-2.5 min-w-px rounded-xs", look)}
        style={{ width: `${(100 * ms) / longestMs}%` }}
      />
      <span className="whitespace-nowrap text-right">{formatRunTime(ms)}</span>
      {readCalls !== undefined && (
        <span className={clsx("text-right", readCalls === null && "text-muted")}>
          {readCalls === null ? UNKNOWN : formatCount(readCalls)}
          <span className="sr-only"> read calls</span>
        </span>
      )}
    </div>
  ));
}

function Pair({ cell, isRunning }: { cell: LabCell; isRunning: boolean }): ReactNode {
  const { cache, ioMethod, sizeBytes, candidateReadPath, published } = cell;
  const conditions = [
    CACHE_STATE_LABELS[cache],
    ioMethod,
    sizeBytes !== null && formatBytes(sizeBytes),
    candidateReadPath && READ_PATH_LABELS[candidateReadPath],
  ];
  return (
    <li className={clsx(ROW, "items-center border-t py-2 text-sm")}>
      <div>
        <p>{describeData(cell)}</p>
        <p className="text-muted text-xs">{conditions.filter(Boolean).join(" · ")}</p>
      </div>
      <div className="min-w-0">
        {cell.status === "measured" ? (
          <Bars sides={sidesOf(cell)} />
        ) : (
          <p className="wrap-anywhere rounded border border-line-strong border-dashed px-2 py-1.5 text-muted text-xs">
            <span className="block">
              {cell.baseline} → {cell.candidate}
            </span>
            {cell.skipReason}
          </p>
        )}
      </div>
      <div className="flex flex-wrap items-baseline gap-x-2 tabular-nums md:flex-col md:items-end">
        {cell.ratio !== null && <p className="font-medium">{formatComparison(cell)}</p>}
        <p className="text-xs">
          <OutcomeWord {...{ cell, isRunning }} />
        </p>
        {published && <p className="text-muted text-xs">published {formatPublished(published)}</p>}
      </div>
    </li>
  );
}

function fits(cells: LabCell[]): boolean {
  return cells.length <= MOST_PAIRS && distinct(cells.map(({ workload }) => workload)).length === 1;
}

/** `cells` are not empty. */
export function PairedBars({ cells: all, isRunning }: { cells: LabCell[]; isRunning: boolean }): ReactNode {
  const { cells, selectors } = useCellSelection("bars", all, ["workload", "rows", "cache", "ioMethod"], fits);
  const workload = cells[0] && WORKLOAD_LABELS[cells[0].workload];
  return (
    <Card
      title="Baseline against candidate"
      description={`${workload}. Shorter is faster.`}
      actions={selectors}
      footer="Times are medians of interleaved runs, and each group of bars has its own scale. A speed-up is worked out from each round's own ratio, so it may differ from the ratio of the medians."
    >
      <div
        className={clsx(ROW, "h-8 items-center border-t bg-subtle font-medium text-muted text-xs")}
        aria-hidden
      >
        <span className="max-md:hidden">Data</span>
        <span className={clsx(BARS, "text-right")}>
          <span className="col-start-3">Median</span>
          <span>Read calls</span>
        </span>
        <span className="text-right max-md:hidden">Speed-up (95% interval)</span>
      </div>
      <ul aria-label="Pairs">
        {cells.map((cell) => (
          <Pair key={cell.key} {...{ cell, isRunning }} />
        ))}
      </ul>
    </Card>
  );
}
