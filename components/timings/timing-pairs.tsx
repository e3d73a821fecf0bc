import type { ReactNode } from "react";
import {
  formatCount,
  formatCounted,
  formatDuration,
  formatRatio,
} from "@/server/platform/format/quantities.ts";
import {
  BUFFER_STATE_LABELS,
  type JudgedPair,
  type TimedScan,
  type Timings,
} from "@/server/timings/model.ts";
import { type ChartedPair, PairChart } from "../charts/pair-chart.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age, Instant } from "../ui/time.tsx";

const MAX_CHARTED_PAIRS = 30;

function bufferState(pair: JudgedPair): string {
  return pair.bufferState ? BUFFER_STATE_LABELS[pair.bufferState] : "States differed: not counted";
}

function pages({ pagesHit, pagesRead }: TimedScan): string {
  return `${formatCount(pagesHit)} / ${formatCount(pagesRead)}`;
}

const COLUMNS: Column<JudgedPair>[] = [
  { header: "Time", cell: (pair) => <Instant at={pair.measuredAt} /> },
  { header: "Order", cell: (pair) => (pair.first === "on" ? "on, then off" : "off, then on") },
  { header: "On", numeric: true, cell: (pair) => formatDuration(pair.on.durationMs) },
  { header: "Off", numeric: true, cell: (pair) => formatDuration(pair.off.durationMs) },
  { header: "Ratio", numeric: true, cell: (pair) => formatRatio(pair.ratio) },
  { header: "On: hits / reads", numeric: true, cell: (pair) => pages(pair.on) },
  { header: "Off: hits / reads", numeric: true, cell: (pair) => pages(pair.off) },
  { header: "Buffer state", cell: bufferState },
  { header: "io_method", cell: (pair) => pair.ioMethod ?? "n/a" },
];

function Legend({ charted, newest }: { charted: ChartedPair[]; newest: JudgedPair }): ReactNode {
  return (
    <div className="flex flex-wrap items-center gap-x-4 gap-y-1 px-4 pt-1 text-muted text-xs">
      <span className="flex items-center gap-1.5">
        <span className="size-2.5 rounded-xs bg-accent" />
        Streaming on
      </span>
      <span className="flex grow items-center gap-1.5">
        <span className="size-2.5 rounded-xs bg-baseline" />
        Streaming off
      </span>
      <span>
        Newest {formatCounted(charted.length, "pair")}, the last <Age at={newest.measuredAt} />. Shorter is
        faster.
        {charted.some(({ isFaded }) => isFaded) &&
          " Faded pairs ran before a rebuild or in other conditions, and are not counted."}
      </span>
    </div>
  );
}

export function TimingPairs({ timings: { pairs, summary, countedSince } }: { timings: Timings }): ReactNode {
  const newest = pairs.at(-1);
  if (!newest) return null;
  const charted = pairs.slice(-MAX_CHARTED_PAIRS).map((pair) => ({
    at: pair.measuredAt,
    candidateMs: pair.on.durationMs,
    baselineMs: pair.off.durationMs,
    isFaded:
      pair.measuredAt < (countedSince ?? "") ||
      pair.bufferState !== summary?.bufferState ||
      pair.ioMethod !== summary.ioMethod,
    note: `${formatRatio(pair.ratio)} · ${pair.first} first · ${bufferState(pair)}`,
  }));
  return (
    <>
      <Legend charted={charted} newest={newest} />
      <PairChart pairs={charted} candidateLabel="Streaming on" baselineLabel="Streaming off" />
      <Disclosure label="Pairs as a table">
        <Table
          capped
          label="Timing pairs"
          columns={COLUMNS}
          rows={pairs.toReversed()}
          rowKey={(_, position) => position}
        />
      </Disclosure>
    </>
  );
}
