"use client";

import type { ReactNode } from "react";
import { ComposedChart, ReferenceLine, ResponsiveContainer } from "recharts";
import { formatCount } from "@/server/platform/format/quantities.ts";
import { Disclosure } from "../ui/disclosure.tsx";
import { Table } from "../ui/table.tsx";
import { Instant } from "../ui/time.tsx";
import { type Mark, type TimeSpan, withSpacedLabels } from "./axes.ts";
import { AXIS, GUIDE, MARGIN, TooltipBox } from "./chart-parts.tsx";
import {
  bandOf,
  type NamedLine,
  type Projected,
  readingOf,
  type SeriesPoint,
  type Spread,
  withGaps,
  withProjection,
} from "./series.ts";
import { Between, LineLegend, Projection, SeriesLine, SpreadLines } from "./series-line.tsx";
import { ThresholdLine, type ThresholdPoint } from "./threshold-line.tsx";
import { TimeFrame, VacuumTicks } from "./time-frame.tsx";
import { UNITS, type UnitName } from "./units.ts";

export interface TimeChartProps {
  label: string;
  /** Names the points' second figure, if they have one. */
  secondLabel?: string;
  unit: UnitName;
  points: SeriesPoint[];
  span: TimeSpan;
  heightPx: number;
  reference?: { value: number; label: string };
  threshold?: ThresholdPoint[];
  marks: Mark[];
  vacuumsMs?: number[];
  /** Of the first figure, up to the end of the span. */
  projection?: Projected[];
  /** What the points' `source` tells, if not the source. */
  noteHeader?: string;
}

/** What the charts of one page have in common. */
export type Guides = Pick<TimeChartProps, "span" | "marks" | "vacuumsMs">;

function projectedRows({ value, low, high, threshold }: Projected, unit: UnitName): [string, string][] {
  const { formatTick } = UNITS[unit];
  return [
    ["Expected", formatTick(value)],
    ["Band", `${formatTick(low)} to ${formatTick(high)}`],
    ["Threshold", formatTick(threshold)],
  ];
}

function formatSpread({ min, max }: Spread, unit: UnitName): string {
  return [min, max].map((value) => UNITS[unit].format({ value })).join(" to ");
}

function linesOf({ label, secondLabel, points }: TimeChartProps): NamedLine[] {
  const first = { line: "first", label } as const;
  const hasSecond = secondLabel && points.some((point) => readingOf(point, "second").value !== null);
  return hasSecond ? [first, { line: "second", label: secondLabel }] : [first];
}

function GuideLines({ reference, marks }: Pick<TimeChartProps, "reference" | "marks">): ReactNode {
  return (
    <>
      {reference && (
        <ReferenceLine
          y={reference.value}
          {...GUIDE}
          label={{
            ...AXIS.tick,
            value: reference.label,
            position: "insideBottomRight",
          }}
        />
      )}
      {marks.map(({ atMs, label }) => (
        <ReferenceLine
          key={`${atMs} ${label}`}
          x={atMs}
          {...GUIDE}
          label={label !== "" && { ...AXIS.tick, value: label, position: "top" }}
        />
      ))}
    </>
  );
}

function Plot(props: TimeChartProps): ReactNode {
  const { label, unit, points, span, reference, threshold, marks, vacuumsMs = [], projection = [] } = props;
  const { max, ticks, formatTick, format } = UNITS[unit];
  const lines = linesOf(props);
  const highs = lines.flatMap(({ line }) =>
    points.map((point) => bandOf(readingOf(point, line), max)?.[1] ?? 0),
  );
  const yTicks = ticks(Math.max(0, ...highs, ...points.map(({ spread }) => spread?.max ?? 0)));
  const drawn = withProjection(withGaps(points), projection);

  function tooltip({ label: atMs, active }: { label?: string | number; active: boolean }): ReactNode {
    const point = drawn.find((candidate) => candidate.atMs === atMs);
    if (!active || !point || point.isGap) return null;
    if (point.projected && point.value === null)
      return <TooltipBox at={point.atMs} rows={projectedRows(point.projected, unit)} note={point.source} />;
    const rows = lines.map(({ line, label }): [string, string] => [label, format(readingOf(point, line))]);
    if (point.spread)
      rows.push([`Over ${formatCount(point.spread.count)} snapshots`, formatSpread(point.spread, unit)]);
    return <TooltipBox at={point.atMs} rows={rows} note={point.source} />;
  }

  return (
    <ComposedChart
      data={drawn}
      margin={MARGIN}
      syncId="time"
      syncMethod="value"
      aria-label={`${label} over time`}
    >
      <TimeFrame {...{ span, yTicks, formatTick, tooltip }} />
      <GuideLines reference={reference} marks={withSpacedLabels(marks, span)} />
      {threshold && <ThresholdLine points={threshold} span={span} max={Math.max(...yTicks)} />}
      <VacuumTicks timesMs={vacuumsMs} span={span} />
      {projection.length > 0 && <Projection />}
      {lines.length > 1 && <Between />}
      {points.some(({ spread }) => spread) && <SpreadLines />}
      {lines.map(({ line }) => (
        <SeriesLine key={line} line={line} points={drawn} max={max} />
      ))}
    </ComposedChart>
  );
}

/** One or two figures over time, from zero up, with their values as a table. All on a page share one cursor. */
export function TimeChart(props: TimeChartProps): ReactNode {
  const { label, unit, points, heightPx, noteHeader = "Source" } = props;
  const spreadColumn = {
    header: "Lowest to highest",
    numeric: true,
    cell: ({ spread }: SeriesPoint) => spread && formatSpread(spread, unit),
  };
  return (
    <div className="mt-auto">
      <div style={{ height: heightPx }}>
        <ResponsiveContainer>
          <Plot {...props} />
        </ResponsiveContainer>
      </div>
      <div className="px-4 pb-3">
        <LineLegend
          lines={linesOf(props)}
          points={points}
          unit={unit}
          hasProjection={Boolean(props.projection?.length)}
          hasThreshold={Boolean(props.threshold?.length)}
          hasVacuums={Boolean(props.vacuumsMs?.length)}
        />
      </div>
      <Disclosure label="Values as a table">
        <Table
          capped
          label={`${label} values`}
          rows={points.toReversed()}
          rowKey={({ atMs }) => atMs}
          columns={[
            { header: "Time", cell: ({ atMs }) => <Instant at={new Date(atMs).toISOString()} /> },
            ...linesOf(props).map(({ line, label }) => ({
              header: label,
              numeric: true,
              cell: (point: SeriesPoint) => UNITS[unit].format(readingOf(point, line)),
            })),
            ...(points.some(({ spread }) => spread) ? [spreadColumn] : []),
            { header: noteHeader, cell: ({ source }) => source },
          ]}
        />
      </Disclosure>
    </div>
  );
}
