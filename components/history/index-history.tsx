import clsx from "clsx";
import type { ReactNode } from "react";
import type { TimeSpan } from "@/components/charts/axes.ts";
import { type SeriesPoint, seriesOf } from "@/components/charts/series.ts";
import { type Guides, TimeChart, type TimeChartProps } from "@/components/charts/time-chart.tsx";
import { TimeRangePicker } from "@/components/charts/time-range-picker.tsx";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { WasteCard } from "@/components/forecast/waste-card.tsx";
import { Card, CardEmpty, PANEL } from "@/components/ui/card.tsx";
import type { TermName } from "@/components/ui/glossary.ts";
import { TimeZoneName } from "@/components/ui/time.tsx";
import { formatCountName, formatServerSource } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import type { Forecast } from "@/server/forecast/model.ts";
import {
  type History,
  type HistoryFigure,
  type HistoryPoint,
  type HorizonPoint,
  methodOf,
} from "@/server/history/model.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatCount, formatCounted, formatNames } from "@/server/platform/format/quantities.ts";
import type { Thresholds } from "@/server/thresholds/model.ts";
import { HorizonCard } from "./horizon-card.tsx";
import { historyEvents, vacuumTimes } from "./index-events.tsx";

const MIN_SPAN_MS = 10_000;

interface IndexHistoryProps {
  index: WatchedIndex;
  history: History;
  forecast: Forecast;
  horizons: HorizonPoint[];
  thresholds: Thresholds;
  /** Absent for all of history. */
  from: string | undefined;
  nowMs: number;
}

/** Runs up to now, so that a history which has stopped looks stopped. */
function spanOf({ index, history, horizons, from, nowMs }: IndexHistoryProps): TimeSpan {
  const times = [
    ...history.points.map(({ measuredAt }) => measuredAt),
    ...history.events.filter(({ kind }) => kind !== "vacuumed").map(({ at }) => at),
  ].map(Date.parse);
  // A snapshot reads the horizon just before it lists the indexes.
  const listedMs = Date.parse(index.firstSeenAt);
  times.push(...horizons.map(({ at }) => Date.parse(at)).filter((atMs) => atMs >= listedMs - MIN_SPAN_MS));
  return {
    fromMs: from ? Date.parse(from) : Math.min(nowMs - MIN_SPAN_MS, ...times),
    toMs: Math.max(nowMs, ...times),
  };
}

function describeSources(points: HistoryPoint[]): string {
  const names = [...new Set(points.map(({ source }) => formatServerSource(source)))];
  return `${names.length > 1 ? "sources" : "source"}: ${formatNames(names, names.length)}`;
}

function Charts({ guides, ...props }: IndexHistoryProps & { guides: Guides }): ReactNode {
  const { points } = props.history;
  const charts = historyCharts(props.index).filter(({ read }) =>
    points.some((point) => read(point).value !== null),
  );
  if (charts.length === 0) {
    return (
      <div className={clsx(PANEL, "*:border-0")}>
        <CardEmpty>No measurements in this range. Choose a longer one, or take a snapshot.</CardEmpty>
      </div>
    );
  }
  return (
    <div className="grid gap-4 lg:grid-cols-2 lg:*:last:odd:col-span-2">
      {charts.map(({ description, term, read, figure, ...chart }) => (
        <Card key={chart.label} title={chart.label} description={description} term={term}>
          <TimeChart {...{ ...chart, ...guides }} heightPx={170} points={seriesOf(points, read, figure)} />
        </Card>
      ))}
      <HorizonCard horizons={props.horizons} {...guides} />
    </div>
  );
}

export function IndexHistory(props: IndexHistoryProps): ReactNode {
  const { points, total } = props.history;
  const guides = {
    span: spanOf(props),
    marks: historyEvents(props.history).map(({ at, label }) => ({ atMs: Date.parse(at), label })),
    vacuumsMs: vacuumTimes(props.history).map(Date.parse),
  };
  const changesMethod = new Set(points.map(methodOf)).size > 1;
  return (
    <section aria-label="History" className="flex flex-col gap-4">
      <div className="flex flex-wrap items-center justify-between gap-3">
        <p className="text-muted text-sm">
          {points.length < total && `${formatCount(points.length)} of `}
          {formatCounted(total, "measurement")} · times in <TimeZoneName />
          {points.length > 0 && ` · ${describeSources(points)}`}
          {points.some(({ summary }) => summary?.isDaily) && (
            <span className="block">
              Older days are rolled up: each has its last snapshot, and its extremes.
            </span>
          )}
          {changesMethod && (
            <span className="block">Lines break where the method changes. A step there is not decay.</span>
          )}
        </p>
        <div className="flex flex-wrap items-center gap-2">
          <TimeRangePicker />
          <ExportMenu
            label="Every measurement in this range"
            path={`/indexes/${props.index.id}/history`}
            query={{ from: props.from }}
            others={[
              {
                label: "The xmin horizon in this range",
                path: `/indexes/${props.index.id}/horizons`,
                query: { from: props.from },
              },
            ]}
          />
        </div>
      </div>
      {accessMethodOf(props.index).isPredicted && <WasteCard {...props} guides={guides} />}
      <Charts {...props} guides={guides} />
    </section>
  );
}

export interface HistoryChart extends Pick<TimeChartProps, "label" | "secondLabel" | "unit" | "reference"> {
  description: string;
  term?: TermName;
  /** Under which name its extremes are kept. */
  figure: HistoryFigure;
  read: (measurement: Measurement) => Pick<SeriesPoint, "value" | "margin" | "second">;
}

const SIZE: HistoryChart = {
  label: "Size",
  figure: "sizeBytes",
  secondLabel: "After a rebuild",
  unit: "bytes",
  description: "On disk, free pages included.",
  read: ({ sizeBytes, rebuiltBytes, rebuiltMarginBytes }) => ({
    value: sizeBytes,
    second: { value: rebuiltBytes, margin: rebuiltMarginBytes },
  }),
};

function leafCharts(fillFactorPercent: number | null): HistoryChart[] {
  return [
    {
      label: "Leaf density",
      figure: "leafDensityPercent",
      term: "density",
      unit: "percent",
      description: "How full the leaf pages are. A fresh build starts at the fill factor.",
      reference:
        fillFactorPercent === null
          ? undefined
          : { value: fillFactorPercent, label: `Fill factor ${fillFactorPercent}%` },
      read: (point) => ({ value: point.leafDensityPercent, margin: point.densityMarginPoints }),
    },
    {
      label: "Fragmentation",
      figure: "leafFragmentationPercent",
      term: "fragmentation",
      unit: "percent",
      description: "Leaves whose next leaf lies earlier in the file.",
      read: (point) => ({ value: point.leafFragmentationPercent, margin: point.fragmentationMarginPoints }),
    },
  ];
}

function historyCharts(index: WatchedIndex): HistoryChart[] {
  const { hasLeaves, watchedCount } = accessMethodOf(index);
  if (hasLeaves) return [SIZE, ...leafCharts(index.fillFactorPercent)];
  if (!watchedCount) return [SIZE];
  return [
    {
      label: formatCountName(watchedCount.name),
      unit: "count",
      description: watchedCount.meaning,
      figure: "watchedPages",
      read: ({ counts }) => ({ value: counts?.[watchedCount.name] ?? null }),
    },
    {
      label: "Free space",
      figure: "freePercent",
      term: "free space",
      unit: "percent",
      description: "The share of usable space that holds nothing.",
      read: (point) => ({ value: point.freePercent, margin: point.freeMarginPoints }),
    },
    SIZE,
  ];
}
