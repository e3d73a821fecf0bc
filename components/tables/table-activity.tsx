import type { ReactNode } from "react";
import { ROOMY_FILL_FACTOR_PERCENT, type TableUpdates } from "@/server/catalog/model/hot-updates.ts";
import { formatCounted, formatShare } from "@/server/platform/format/quantities.ts";
import { formatSpan } from "@/server/platform/format/times.ts";
import { HOUR_MS } from "@/server/platform/model/time.ts";
import type { TableActivityHistory, TableActivityPoint } from "@/server/tables/model.ts";
import type { SeriesPoint } from "../charts/series.ts";
import { TimeChart } from "../charts/time-chart.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";

function explainCause({ cause, fillFactorPercent }: TableUpdates): string {
  const lower = `Lower its fillfactor from ${fillFactorPercent}${fillFactorPercent > ROOMY_FILL_FACTOR_PERCENT ? ` to ${ROOMY_FILL_FACTOR_PERCENT} or less` : ""}`;
  if (cause === "full-pages") return ` The others found their page full. ${lower}, to leave room for them.`;
  if (cause === "unclear")
    return ` Either the pages are full, or the updates change an indexed column. ${lower} to find out.`;
  return cause ? " The updates change an indexed column." : "";
}

function describeUpdates(updates: TableUpdates | null): string | null {
  if (!updates || updates.updateCount === 0) return null;
  const { hotUpdateCount, updateCount } = updates;
  return `Since the counters began, ${formatShare(hotUpdateCount, updateCount)} of ${formatCounted(updateCount, "update")} ${updateCount === 1 ? "was" : "were"} HOT.${explainCause(updates)}`;
}

type Count = (point: TableActivityPoint) => number;

const RATES: { label: string; count: Count; second?: { label: string; count: Count } }[] = [
  { label: "Sequential scans", count: (point) => point.sequentialScanCount },
  { label: "Index scans", count: (point) => point.indexScanCount },
  {
    label: "Rows written",
    count: ({ insertCount, updateCount, deleteCount }) => insertCount + updateCount + deleteCount,
    second: { label: "Updated", count: (point) => point.updateCount },
  },
];

function lengthMs({ since, until }: TableActivityPoint): number {
  return Date.parse(until) - Date.parse(since);
}

function Charts({ points }: { points: TableActivityPoint[] }): ReactNode {
  const span = { fromMs: Date.parse(points[0]?.since ?? ""), toMs: Date.parse(points.at(-1)?.until ?? "") };
  const [unit, unitMs] = span.toMs - span.fromMs < 3 * HOUR_MS ? ["minute", HOUR_MS / 60] : ["hour", HOUR_MS];
  const series = (
    read: (point: TableActivityPoint) => Pick<SeriesPoint, "value" | "second">,
  ): SeriesPoint[] =>
    points.map((point) => ({
      ...{ atMs: Date.parse(point.until), startsSegment: false, ...read(point) },
      source: `Over ${formatSpan(lengthMs(point), Math.round)}`,
    }));
  // Rounded up, so that a rare scan does not read as none.
  const rate = (count: Count, point: TableActivityPoint): number =>
    Math.ceil((count(point) * unitMs) / lengthMs(point));
  const charts = RATES.filter(({ count }) => points.some(count)).map(({ label, count, second }) => ({
    ...{
      title: `${label} per ${unit}`,
      label,
      secondLabel: second?.label,
      unit: "count" as "count" | "percent",
    },
    points: series((point) => ({
      value: rate(count, point),
      second: second && { value: rate(second.count, point) },
    })),
  }));
  if (points.some(({ updateCount }) => updateCount > 0))
    charts.push({
      ...{ title: "Share of HOT updates", label: "HOT updates", secondLabel: undefined, unit: "percent" },
      points: series(({ hotUpdateCount, updateCount }) => ({
        value: updateCount > 0 ? Math.min(100, (100 * hotUpdateCount) / updateCount) : null,
      })),
    });
  return (
    <div className="overflow-hidden rounded-b-xl border-t">
      <div className="-mt-px -ml-px flex flex-wrap">
        {charts.map(({ title, ...chart }) => (
          <div
            key={title}
            className="flex min-w-0 grow basis-full flex-col border-t border-l sm:basis-1/2 xl:basis-1/4"
          >
            <h3 className="px-4 pt-3 font-medium text-sm">{title}</h3>
            <TimeChart {...chart} span={span} marks={[]} heightPx={120} noteHeader="Counted" />
          </div>
        ))}
      </div>
    </div>
  );
}

export function TableActivity({
  activity: { points, updates },
}: {
  activity: TableActivityHistory;
}): ReactNode {
  if (points.length === 0 && !updates) return null;
  const idle = RATES.filter(({ count }) => !points.some(count)).map(({ label }) => label.toLowerCase());
  const isBusy = idle.length < RATES.length;
  const description = describeUpdates(updates);
  return (
    <Card
      title="Scans and writes"
      description={description ?? "From the server's counters, over all nodes."}
      term={description ? "HOT updates" : undefined}
      footer={isBusy && idle.length > 0 && `No ${idle.join(" and no ")} were counted in this range.`}
    >
      {isBusy ? (
        <Charts points={points} />
      ) : (
        <CardEmpty>
          {points.length > 0
            ? "No scans or writes were counted in this range."
            : "The charts need two snapshots in this range."}
        </CardEmpty>
      )}
    </Card>
  );
}
