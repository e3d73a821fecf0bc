import type { ReactNode } from "react";
import { seriesOf } from "@/components/charts/series.ts";
import { type Guides, TimeChart } from "@/components/charts/time-chart.tsx";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { Card, CardEmpty } from "@/components/ui/card.tsx";
import { Term } from "@/components/ui/term.tsx";
import { TimeZoneName } from "@/components/ui/time.tsx";
import { formatSources } from "@/server/catalog/format.ts";
import { type History, type HistoryPoint, type HorizonPoint, lineOf } from "@/server/history/model.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import {
  formatBytes,
  formatCount,
  formatCounted,
  formatDuration,
  formatMarginPoints,
  formatNames,
  formatPercent,
} from "@/server/platform/format/quantities.ts";
import type { HistoryChart } from "./history-charts.ts";
import { historyEvents, vacuumTimes } from "./index-events.tsx";

// What the charts of the overview and of the History tab share.

const MIN_SPAN_MS = 10_000;

export interface HistoryProps {
  index: WatchedIndex;
  history: History;
  /** Absent for all of history. */
  from: string | undefined;
  nowMs: number;
}

/** The time axis runs up to now, so that a history which has stopped looks stopped. */
export function guidesOf(
  { index, history, from, nowMs }: HistoryProps,
  horizons: HorizonPoint[] = [],
): Guides {
  const marks = historyEvents(history).map(({ at, label }) => ({ atMs: Date.parse(at), label }));
  // A snapshot reads the horizon just before it lists the indexes.
  const listedMs = Date.parse(index.firstSeenAt);
  const times = [
    ...history.points.map(({ measuredAt }) => Date.parse(measuredAt)),
    ...marks.map(({ atMs }) => atMs),
    ...horizons.map(({ at }) => Date.parse(at)).filter((atMs) => atMs >= listedMs - MIN_SPAN_MS),
  ];
  return {
    span: {
      fromMs: from ? Date.parse(from) : Math.min(nowMs - MIN_SPAN_MS, ...times),
      toMs: Math.max(nowMs, ...times),
    },
    marks,
    vacuumsMs: vacuumTimes(history).map(Date.parse),
  };
}

export const NO_MEASUREMENTS = "No measurements in this range. Choose a longer one, or take a snapshot.";

const FORMATS = { percent: formatPercent, bytes: formatBytes, count: formatCount, duration: formatDuration };

interface ChartCardProps extends Pick<HistoryProps, "index" | "history"> {
  chart: HistoryChart;
  guides: Guides;
  isCompact?: boolean;
}

/** One figure: its newest value, and its course over the range. */
export function ChartCard({
  index: { latest },
  history,
  chart,
  guides,
  isCompact,
}: ChartCardProps): ReactNode {
  const { description, term, read, figure, ...drawn } = chart;
  const points = seriesOf(history.points, read, figure);
  const { value = null, margin } = latest ? read(latest) : {};
  const newest = (
    <p className="-my-1 flex items-center gap-1.5">
      <span className="font-semibold text-xl tracking-tight">{FORMATS[chart.unit](value)}</span>
      {margin ? <span className="text-muted text-sm"> {formatMarginPoints(margin)}</span> : null}
      {term && <Term name={term} />}
    </p>
  );
  return (
    <Card title={chart.label} description={!isCompact && description} actions={newest}>
      {points.some(({ value }) => value !== null) ? (
        <TimeChart {...{ ...drawn, ...guides, points }} heightPx={isCompact ? 125 : 180} />
      ) : (
        <CardEmpty>{NO_MEASUREMENTS}</CardEmpty>
      )}
    </Card>
  );
}

function describeSources(points: HistoryPoint[]): string {
  const names = [...new Set(points.map(formatSources))];
  return `${names.length > 1 ? "sources" : "source"}: ${formatNames(names, names.length)}`;
}

/** What the charts are drawn from, and its export. */
export function HistoryCaption({ index, history: { points, total }, from }: HistoryProps): ReactNode {
  const path = `/indexes/${index.id}`;
  return (
    <div className="flex items-center justify-between gap-3">
      <p className="text-muted text-xs leading-5">
        {points.length < total && `${formatCount(points.length)} of `}
        {formatCounted(total, "measurement")} · times in <TimeZoneName />
        {points.length > 0 && ` · ${describeSources(points)}`}
        {points.some(({ summary }) => summary?.isDaily) && (
          <span className="block">
            Older days are rolled up: each shows its last snapshot, and its lowest and highest values.
          </span>
        )}
        {new Set(points.map(lineOf)).size > 1 && (
          <span className="block">
            Lines break where the way of measuring changes. A step there is not decay.
          </span>
        )}
      </p>
      <ExportMenu
        label="Every measurement in this range"
        path={`${path}/history`}
        query={{ from }}
        others={[{ label: "The xmin horizon in this range", path: `${path}/horizons`, query: { from } }]}
      />
    </div>
  );
}
