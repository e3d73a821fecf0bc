"use client";

import { Fragment, type ReactNode } from "react";
import { Area, ComposedChart, type DotItemDotProps, Line, ResponsiveContainer } from "recharts";
import { Disclosure } from "../ui/disclosure.tsx";
import { Legend, LegendItem } from "../ui/legend.tsx";
import { Table } from "../ui/table.tsx";
import { Instant } from "../ui/time.tsx";
import type { TimeSpan } from "./axes.ts";
import { MARGIN, TooltipBox } from "./chart-parts.tsx";
import { LineSample, lineStyle } from "./line-styles.tsx";
import { bandOf, type SeriesPoint, segmentsOf } from "./series.ts";
import { TimeFrame } from "./time-frame.tsx";
import { UNITS, type UnitName } from "./units.ts";

interface OverlayChartProps {
  label: string;
  unit: UnitName;
  /** Each has times of its own. */
  lines: { label: string; points: SeriesPoint[] }[];
  span: TimeSpan;
}

interface Row {
  atMs: number;
}

const MARKERS_PER_LINE = 7;
/** A measurement within this share of the time axis from the cursor counts as under it. */
const NEAR_SHARE = 0.01;

function StyledLine({
  points,
  position,
  max,
}: {
  points: SeriesPoint[];
  position: number;
  max: number;
}): ReactNode {
  const { colour, dashes, marker } = lineStyle(position);
  const every = Math.ceil(points.length / MARKERS_PER_LINE);
  return segmentsOf(points).map((segment) => {
    const byTime = new Map(segment.map((point) => [point.atMs, point]));
    // Staggered, so that lines which coincide do not hide each other's markers.
    const marked = new Set(
      segment
        .filter((_, at) => (at + position) % every === 0 || segment.length === 1)
        .map(({ atMs }) => atMs),
    );
    const dot = ({ cx, cy, payload }: DotItemDotProps): ReactNode =>
      marked.has((payload as Row).atMs) ? (
        <path d={marker} transform={`translate(${cx} ${cy})`} fill={colour} />
      ) : null;
    const shared = { connectNulls: true, activeDot: false, isAnimationActive: false };
    return (
      <Fragment key={segment[0]?.atMs}>
        {segment.some(({ margin }) => margin) && (
          <Area
            {...shared}
            dataKey={({ atMs }: Row) => bandOf(byTime.get(atMs) ?? { value: null }, max)}
            stroke="none"
            fill={colour}
            fillOpacity={0.15}
          />
        )}
        <Line
          {...shared}
          dataKey={({ atMs }: Row) => byTime.get(atMs)?.value ?? null}
          stroke={colour}
          strokeDasharray={dashes}
          strokeWidth={1.5}
          dot={dot}
        />
      </Fragment>
    );
  });
}

function Plot({ label, unit, lines, span }: OverlayChartProps): ReactNode {
  const { max, ticks, formatTick, format } = UNITS[unit];
  const all = lines.flatMap(({ points }) => points);
  const rows = [...new Set(all.map(({ atMs }) => atMs))].sort((a, b) => a - b).map((atMs) => ({ atMs }));
  const yTicks = ticks(Math.max(0, ...all.map((point) => bandOf(point, max)?.[1] ?? 0)));
  const nearMs = NEAR_SHARE * (span.toMs - span.fromMs);

  function readingAt(points: SeriesPoint[], atMs: number): string {
    const [nearest] = segmentsOf(points)
      .filter(
        (segment) =>
          segment.some((point) => point.atMs <= atMs + nearMs) &&
          segment.some((point) => point.atMs >= atMs - nearMs),
      )
      .flat()
      .sort((a, b) => Math.abs(a.atMs - atMs) - Math.abs(b.atMs - atMs));
    return format(nearest ?? { value: null });
  }

  function tooltip({ label: atMs, active }: { label?: string | number; active: boolean }): ReactNode {
    if (!active || typeof atMs !== "number") return null;
    const readings = lines.map(({ label, points }): [string, string] => [label, readingAt(points, atMs)]);
    return <TooltipBox at={atMs} rows={readings} note="The nearest measurement of each" />;
  }

  return (
    <ComposedChart data={rows} margin={MARGIN} aria-label={`${label} of each index over time`}>
      <TimeFrame {...{ span, yTicks, formatTick, tooltip }} />
      {lines.map(({ label, points }, position) => (
        <StyledLine key={label} points={points} position={position} max={max} />
      ))}
    </ComposedChart>
  );
}

/** One figure of several subjects on shared axes, from zero up. */
export function OverlayChart(props: OverlayChartProps): ReactNode {
  const { label, unit, lines } = props;
  const values = lines
    .flatMap((line) => line.points.map((point) => ({ ...point, label: line.label })))
    .sort((a, b) => b.atMs - a.atMs);
  return (
    <div>
      <div className="h-80">
        <ResponsiveContainer>
          <Plot {...props} />
        </ResponsiveContainer>
      </div>
      <div className="wrap-anywhere px-4 pb-3">
        <Legend>
          {lines.map((line, position) => (
            <LegendItem key={line.label} mark={<LineSample position={position} />}>
              {line.label}
              {line.points.every(({ value }) => value === null) && ": unknown in this range"}
            </LegendItem>
          ))}
        </Legend>
      </div>
      <Disclosure label="Values as a table">
        <Table
          capped
          label={`${label} values`}
          rows={values}
          rowKey={(value) => `${value.atMs} ${value.label}`}
          columns={[
            { header: "Time", cell: ({ atMs }) => <Instant at={new Date(atMs).toISOString()} /> },
            { header: "Index", cell: (value) => value.label },
            { header: label, numeric: true, cell: UNITS[unit].format },
            { header: "Source", cell: ({ source }) => source },
          ]}
        />
      </Disclosure>
    </div>
  );
}
