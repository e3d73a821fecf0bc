import type { ReactNode } from "react";
import { OverlayChart } from "@/components/charts/overlay-chart.tsx";
import { type Reading, seriesOf } from "@/components/charts/series.ts";
import { TimeRangePicker } from "@/components/charts/time-range-picker.tsx";
import type { UnitName } from "@/components/charts/units.ts";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { bloatReading } from "@/components/indexes/bloat.ts";
import { Card, CardEmpty } from "@/components/ui/card.tsx";
import { Term } from "@/components/ui/term.tsx";
import { TimeZoneName } from "@/components/ui/time.tsx";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import type { History } from "@/server/history/model.ts";
import { formatTable } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { FigurePicker } from "./compare-controls.tsx";
import type { CompareView } from "./compare-view.ts";

export function placeOf(index: WatchedIndex): string {
  return `${index.serverName} · ${index.database} · ${formatTable(index)}`;
}

const MIN_SPAN_MS = 10_000;

const FIGURES: Record<
  CompareView["figure"],
  { label: string; unit: UnitName; read: (point: Measurement) => Reading }
> = {
  waste: { label: "Bloat", unit: "percent", read: bloatReading },
  density: {
    label: "Leaf density",
    unit: "percent",
    read: (point) => ({ value: point.leafDensityPercent, margin: point.densityMarginPoints }),
  },
  size: { label: "Size", unit: "bytes", read: (point) => ({ value: point.sizeBytes }) },
};

export interface Compared {
  index: WatchedIndex;
  history: History;
}

export interface CompareChartProps {
  view: CompareView;
  compared: Compared[];
  from: string | undefined;
  nowMs: number;
}

export function CompareChart({ view, compared, from, nowMs }: CompareChartProps): ReactNode {
  const { label, unit, read } = FIGURES[view.figure];
  const lines = compared.map(({ index, history }) => ({
    label: compared.some((other) => other.index !== index && other.index.name === index.name)
      ? `${index.name} (${placeOf(index)}${index.droppedAt ? ", dropped" : ""})`
      : index.name,
    points: seriesOf(history.points, read),
  }));
  const timesMs = lines.flatMap(({ points }) =>
    points.filter(({ value }) => value !== null).map(({ atMs }) => atMs),
  );
  const [first, ...others] = compared.map(({ index }, position) => ({
    label: lines[position]?.label ?? index.name,
    path: `/indexes/${index.id}/history`,
    query: { from },
  }));
  const span = {
    fromMs: from ? Date.parse(from) : Math.min(nowMs - MIN_SPAN_MS, ...timesMs),
    toMs: Math.max(nowMs, ...timesMs),
  };
  return (
    <Card
      title={label}
      description={
        <>
          On shared axes, with times in <TimeZoneName />.
          {view.figure !== "size" && <Term name={view.figure === "waste" ? "bloat" : view.figure} />}
        </>
      }
      actions={
        <>
          <FigurePicker />
          <TimeRangePicker />
          {first && <ExportMenu {...first} others={others} />}
        </>
      }
    >
      {timesMs.length > 0 ? (
        <OverlayChart {...{ label, unit, lines, span }} />
      ) : (
        <CardEmpty>
          These indexes have no such measurement in this time range. Choose a longer range, or another figure.
        </CardEmpty>
      )}
    </Card>
  );
}
