"use client";

import { Timer } from "lucide-react";
import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { RequestedRun } from "@/components/runs/run-activity.tsx";
import { useRun } from "@/components/runs/use-run.ts";
import { Button } from "@/components/ui/button.tsx";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { type Fact, Facts } from "@/components/ui/facts.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { Term } from "@/components/ui/term.tsx";
import { formatCounted, formatDuration, formatRatio } from "@/server/platform/format/quantities.ts";
import type { Run } from "@/server/runs/model.ts";
import { BUFFER_STATE_LABELS, type TimingSummary, type Timings } from "@/server/timings/model.ts";
import { TimingPairs } from "./timing-pairs.tsx";

function headline({ verdict, ratio }: TimingSummary): string {
  if (verdict === "too-few-pairs") return "Too few pairs to tell whether streaming helps.";
  if (verdict === "no-difference") return "No clear difference between streaming on and off.";
  return `Streaming was ${verdict}: ${formatRatio(ratio)} the speed of reading block by block.`;
}

function formatRange({ low, high }: { low: number; high: number }): string {
  return `${formatRatio(low)} to ${formatRatio(high)}`;
}

export function TimingSummaryView({ summary }: { summary: TimingSummary }): ReactNode {
  const facts: Fact[] = [
    [
      "Ratio, off over on",
      <>
        {formatRatio(summary.ratio)}
        <Term name="ratio" />
      </>,
    ],
    ["95% confidence interval", summary.interval ? formatRange(summary.interval) : "needs more pairs"],
    ["Spread of single pairs", formatRange(summary.spread)],
    ["Median on / off", `${formatDuration(summary.medianOnMs)} / ${formatDuration(summary.medianOffMs)}`],
  ];
  return (
    <>
      <div>
        <p className="font-medium text-[15px]">{headline(summary)}</p>
        <p className="text-muted text-sm">
          {formatCounted(summary.pairCount, "comparable pair")} · {BUFFER_STATE_LABELS[summary.bufferState]} ·
          OS cache {summary.osCache}
          {summary.ioMethod && ` · io_method = ${summary.ioMethod}`}
          <Term name="buffer state" />
        </p>
        {summary.bufferState === "shared-buffers" && (
          <p className="text-muted text-sm">
            With its pages already in memory, streaming has no reads to speed up.
          </p>
        )}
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
          ? "No pair counts: the index has not been timed since the break in its history."
          : "No pair can be compared: each one's two scans met different buffer states. OS cache unknown."}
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

interface TimingCardProps {
  indexId: number;
  timings: Timings;
  from: string | undefined;
  knownRun: Run | undefined;
}

export function TimingCard({ indexId, timings, from, knownRun }: TimingCardProps): ReactNode {
  const control = useRun(`/indexes/${indexId}/timings`, knownRun);
  const { active, start, starting } = control;
  const { unavailableReason } = timings;
  return (
    <Card
      title="Scan time, streaming on against off"
      description="Streaming reads ahead and merges neighbouring blocks. Off reads one block at a time."
      actions={
        <>
          {timings.pairs.length > 0 && (
            <ExportMenu
              label="Every pair in this range"
              path={`/indexes/${indexId}/timings`}
              query={{ from }}
            />
          )}
          {!unavailableReason && (
            <Needs role="operator">
              <Button icon={<Timer />} busy={starting || active !== null} onClick={() => start()}>
                Time it now
              </Button>
            </Needs>
          )}
        </>
      }
    >
      <CardBody>
        <RequestedRun
          control={control}
          cancelledTitle="The timing was cancelled"
          failedTitle="The index could not be timed"
        />
        {unavailableReason && <p className="wrap-anywhere text-muted text-sm">{unavailableReason}</p>}
        <Findings timings={timings} />
      </CardBody>
      <TimingPairs timings={timings} />
    </Card>
  );
}
