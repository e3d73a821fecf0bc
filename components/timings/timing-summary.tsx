import type { ReactNode } from "react";
import { formatCounted, formatDuration, formatRatio } from "@/server/platform/format/quantities.ts";
import { BUFFER_STATE_LABELS, type TimingSummary } from "@/server/timings/model.ts";
import { type Fact, Facts } from "../ui/facts.tsx";
import { Term } from "../ui/term.tsx";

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
