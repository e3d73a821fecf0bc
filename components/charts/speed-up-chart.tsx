"use client";

import type { ReactNode } from "react";
import { ComposedChart, type DotItemDotProps, Line, ReferenceLine, ResponsiveContainer } from "recharts";
import { formatCounted, formatDuration, formatRatio } from "@/server/platform/format/quantities.ts";
import { formatConditions } from "@/server/timings/format.ts";
import { BUFFER_STATE_LABELS, type SpeedUpPoint } from "@/server/timings/model.ts";
import { Disclosure } from "../ui/disclosure.tsx";
import { Legend, LegendItem } from "../ui/legend.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Instant } from "../ui/time.tsx";
import { decimalTicks, type TimeSpan } from "./axes.ts";
import { GUIDE, MARGIN, TooltipBox } from "./chart-parts.tsx";
import { LineSample, lineStyle } from "./line-styles.tsx";
import { TimeFrame } from "./time-frame.tsx";

/** With more points than this, markers would hide the line. */
const MOST_MARKERS = 60;

const COLUMNS: Column<SpeedUpPoint>[] = [
  { header: "Time", cell: ({ measuredAt }) => <Instant at={measuredAt} /> },
  { header: "Cache state", cell: formatConditions },
  { header: "Indexes", numeric: true, cell: ({ indexCount }) => indexCount },
  { header: "Pairs", numeric: true, cell: ({ pairCount }) => pairCount },
  { header: "Streaming on", numeric: true, cell: ({ onMs }) => formatDuration(onMs) },
  { header: "Streaming off", numeric: true, cell: ({ offMs }) => formatDuration(offMs) },
  { header: "Speed-up", numeric: true, cell: ({ ratio }) => formatRatio(ratio) },
];

/** A line for each cache state and `io_method`, over a guide at 1×. */
export function SpeedUpChart({ points, span }: { points: SpeedUpPoint[]; span: TimeSpan }): ReactNode {
  const rows = points.map((point) => ({ ...point, atMs: Date.parse(point.measuredAt) }));
  // This order gives the reads from outside shared buffers the main colour.
  const lines = Object.keys(BUFFER_STATE_LABELS).flatMap((state) => [
    ...new Set(points.filter(({ bufferState }) => bufferState === state).map(formatConditions)),
  ]);

  function tooltip({ label, active }: { label?: string | number; active: boolean }): ReactNode {
    const point = rows.find(({ atMs }) => atMs === label);
    if (!active || !point) return null;
    const readings: [string, string][] = [
      ["Speed-up", formatRatio(point.ratio)],
      ["Streaming on", formatDuration(point.onMs)],
      ["Streaming off", formatDuration(point.offMs)],
    ];
    const note = `${formatCounted(point.indexCount, "index", "indexes")} · ${formatConditions(point)}`;
    return <TooltipBox at={point.atMs} rows={readings} note={note} />;
  }

  function drawLine(line: string, position: number): ReactNode {
    const { colour, dashes, marker } = lineStyle(position);
    const isMarked = points.filter((point) => formatConditions(point) === line).length <= MOST_MARKERS;
    const dot = ({ cx, cy, payload }: DotItemDotProps): ReactNode =>
      formatConditions(payload as SpeedUpPoint) === line ? (
        <path d={marker} transform={`translate(${cx} ${cy})`} fill={colour} />
      ) : null;
    return (
      <Line
        key={line}
        dataKey={(point: SpeedUpPoint) => (formatConditions(point) === line ? point.ratio : null)}
        stroke={colour}
        strokeDasharray={dashes}
        strokeWidth={1.5}
        dot={isMarked && dot}
        activeDot={false}
        connectNulls
        isAnimationActive={false}
      />
    );
  }

  return (
    <div>
      <ResponsiveContainer height={220}>
        <ComposedChart data={rows} margin={MARGIN} aria-label="Speed-up over time, by cache state">
          <TimeFrame
            {...{ span, tooltip }}
            yTicks={decimalTicks(Math.max(1.5, ...points.map(({ ratio }) => ratio)))}
            formatTick={(ratio) => `${ratio}×`}
          />
          <ReferenceLine y={1} {...GUIDE} />
          {lines.map(drawLine)}
        </ComposedChart>
      </ResponsiveContainer>
      <div className="px-4 pb-3">
        <Legend>
          {lines.map((line, position) => (
            <LegendItem key={line} mark={<LineSample position={position} />}>
              {line}
            </LegendItem>
          ))}
        </Legend>
      </div>
      <Disclosure label="Values as a table">
        <Table
          capped
          label="Speed-up values"
          columns={COLUMNS}
          rows={points.toReversed()}
          rowKey={(_, position) => position}
        />
      </Disclosure>
    </div>
  );
}
