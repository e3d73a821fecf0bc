"use client";

import { Timer } from "lucide-react";
import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { type ChartedPair, PairChart } from "@/components/charts/pair-chart.tsx";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { RunCard } from "@/components/runs/run-card.tsx";
import { Disclosure } from "@/components/ui/disclosure.tsx";
import { type Fact, Facts } from "@/components/ui/facts.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { Term } from "@/components/ui/term.tsx";
import { Age, Instant } from "@/components/ui/time.tsx";
import {
  formatCount,
  formatCounted,
  formatDuration,
  formatRatio,
  UNKNOWN,
} from "@/server/platform/format/quantities.ts";
import type { Run } from "@/server/runs/model.ts";
import { describeComparison, formatRatioRange } from "@/server/timings/format.ts";
import {
  BUFFER_STATE_LABELS,
  type JudgedPair,
  type TimedScan,
  type TimingSummary,
  type Timings,
} from "@/server/timings/model.ts";
import { TimingBasis } from "./timing-basis.tsx";

function TimingSummaryView({ summary }: { summary: TimingSummary }): ReactNode {
  const { ratio, spread, onReadCalls, offReadCalls } = summary;
  const facts: Fact[] = [
    [
      "Speed-up",
      <>
        {formatRatio(ratio)}
        <Term name="speed-up" />
      </>,
    ],
    ["Lowest and highest pair", formatRatioRange(spread)],
    [
      "Read calls, on / off",
      <>
        {onReadCalls === null ? UNKNOWN : `${formatCount(onReadCalls)} / ${formatCount(offReadCalls)}`}
        <Term name="read calls" />
      </>,
    ],
    ["Cache state", `${BUFFER_STATE_LABELS[summary.bufferState]} · OS cache ${summary.osCache}`],
  ];
  return (
    <>
      <div className="max-w-4xl">
        <p className="font-medium text-[15px]">{describeComparison("this index", summary)}</p>
        <p className="text-muted text-sm">
          <TimingBasis of={summary} />
        </p>
      </div>
      <div className="[&_dd]:font-semibold [&_dd]:text-[15px]">
        <Facts facts={facts} />
      </div>
    </>
  );
}

function Findings({ timings }: { timings: Timings }): ReactNode {
  const { summary, pairs, countedSince, isRebuiltSince, unavailableReason } = timings;
  const newest = pairs.at(-1);
  if (summary) {
    return (
      <>
        {isRebuiltSince && <Notice tone="warning" title="The index has been rebuilt since it was timed." />}
        <TimingSummaryView summary={summary} />
      </>
    );
  }
  if (newest) {
    return (
      <p className="text-muted text-sm">
        {newest.measuredAt < (countedSince ?? "")
          ? "The index has not been timed since the break in its history, so the pairs below do not count."
          : "No pair can be compared, because the cache state changed between its two scans. Time the index again."}
      </p>
    );
  }
  if (unavailableReason) return null;
  return (
    <p className="text-muted text-sm">
      No timings in this range.{" "}
      <Needs role="operator" otherwise="A timing">
        “Time it now”
      </Needs>{" "}
      reads the whole index several times, with streaming on and off in turn. It never clears the server's
      caches.
    </p>
  );
}

const WORDS = {
  title: "Streaming on and off",
  description: "With streaming, PostgreSQL reads ahead and combines neighbouring pages into one read call.",
  start: "Time it now",
  cancelled: "The timing was cancelled",
  failed: "The index could not be timed",
};

interface TimingCardProps {
  indexId: number;
  timings: Timings;
  from: string | undefined;
  knownRun: Run | undefined;
}

export function TimingCard({ indexId, timings, from, knownRun }: TimingCardProps): ReactNode {
  const path = `/indexes/${indexId}/timings`;
  return (
    <RunCard
      {...{ path, knownRun }}
      words={WORDS}
      icon={<Timer />}
      unavailableReason={timings.unavailableReason}
      exportMenu={
        timings.pairs.length > 0 && (
          <ExportMenu label="Every pair in this range" path={path} query={{ from }} />
        )
      }
      summary={
        <>
          <Findings timings={timings} />
          <p className="text-sm">
            <TextLink href={`/servers/${timings.serverId}/streaming`}>
              Streaming for the whole server
            </TextLink>
          </p>
        </>
      }
    >
      <TimingPairs timings={timings} />
    </RunCard>
  );
}

const MAX_CHARTED_PAIRS = 30;

function bufferState(pair: JudgedPair): string {
  return pair.bufferState ? BUFFER_STATE_LABELS[pair.bufferState] : "Changed within the pair: not counted";
}

function pages({ pagesHit, pagesRead }: TimedScan): string {
  return `${formatCount(pagesHit)} / ${formatCount(pagesRead)}`;
}

const COLUMNS: Column<JudgedPair>[] = [
  { header: "Time", cell: (pair) => <Instant at={pair.measuredAt} /> },
  { header: "Order", cell: (pair) => (pair.first === "on" ? "on, then off" : "off, then on") },
  { header: "On", numeric: true, cell: (pair) => formatDuration(pair.on.durationMs) },
  { header: "Off", numeric: true, cell: (pair) => formatDuration(pair.off.durationMs) },
  { header: "Speed-up", numeric: true, cell: (pair) => formatRatio(pair.ratio) },
  { header: "On: read calls", numeric: true, cell: (pair) => formatCount(pair.on.readCalls) },
  { header: "Off: read calls", numeric: true, cell: (pair) => formatCount(pair.off.readCalls) },
  { header: "On: pages hit / read", numeric: true, cell: (pair) => pages(pair.on) },
  { header: "Off: pages hit / read", numeric: true, cell: (pair) => pages(pair.off) },
  { header: "Cache state", cell: bufferState },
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
        Showing {formatCounted(charted.length, "pair")}. The newest ran <Age at={newest.measuredAt} />.
        Shorter is faster.
        {charted.some(({ isFaded }) => isFaded) &&
          " Faded pairs ran before a rebuild or in other conditions, and are not counted."}
      </span>
    </div>
  );
}

function TimingPairs({ timings: { pairs } }: { timings: Timings }): ReactNode {
  const newest = pairs.at(-1);
  if (!newest) return null;
  const charted = pairs.slice(-MAX_CHARTED_PAIRS).map((pair) => ({
    at: pair.measuredAt,
    candidateMs: pair.on.durationMs,
    baselineMs: pair.off.durationMs,
    isFaded: !pair.isCounted,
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
