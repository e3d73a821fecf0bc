"use client";

import type { ReactNode } from "react";
import {
  Bar,
  BarChart,
  type BarShapeProps,
  CartesianGrid,
  ResponsiveContainer,
  Tooltip,
  XAxis,
} from "recharts";
import { formatDuration } from "@/server/platform/format/quantities.ts";
import { formatWallClock } from "@/server/platform/format/times.ts";
import { useTimeZone } from "../live/clock.tsx";
import { decimalTicks } from "./axes.ts";
import { AXIS, GRID, MARGIN, TooltipBox, unbroken, ValueAxis } from "./chart-parts.tsx";

export interface ChartedPair {
  at: string;
  baselineMs: number;
  candidateMs: number;
  note: string;
  isFaded: boolean;
}

interface PairChartProps {
  pairs: ChartedPair[];
  baselineLabel: string;
  candidateLabel: string;
}

function PairBar({ x, y, width, height, fill, payload }: BarShapeProps): ReactNode {
  const opacity = (payload as ChartedPair).isFaded ? 0.3 : 1;
  return <rect {...{ x, y, width, height, fill, opacity }} rx={2} />;
}

const BAR = { maxBarSize: 18, shape: PairBar, isAnimationActive: false };

/** Two durations side by side. Pairs are spaced evenly: they come in bursts that a time axis would merge. */
export function PairChart({ pairs, baselineLabel, candidateLabel }: PairChartProps): ReactNode {
  const timeZone = useTimeZone();
  const ticks = decimalTicks(Math.max(...pairs.flatMap((pair) => [pair.baselineMs, pair.candidateMs])));
  const wallClocks = pairs.map(({ at }) => formatWallClock(at, timeZone));
  const isOneDay = new Set(wallClocks.map((text) => text.slice(0, 10))).size === 1;
  const labels = wallClocks.map((text) => unbroken(isOneDay ? text.slice(11) : text.slice(0, 16)));

  function tooltip({ label, active }: { label?: string | number; active: boolean }): ReactNode {
    const pair = pairs[Number(label)];
    if (!active || !pair) return null;
    const rows: [string, string][] = [
      [candidateLabel, formatDuration(pair.candidateMs)],
      [baselineLabel, formatDuration(pair.baselineMs)],
    ];
    return <TooltipBox at={pair.at} rows={rows} note={pair.note} />;
  }

  return (
    <ResponsiveContainer height={200}>
      <BarChart
        data={pairs}
        margin={MARGIN}
        barGap={2}
        barCategoryGap="20%"
        aria-label={`${candidateLabel} against ${baselineLabel}`}
      >
        <CartesianGrid {...GRID} />
        <XAxis {...AXIS} tickFormatter={(position: number) => labels[position] ?? ""} minTickGap={32} />
        <ValueAxis
          ticks={ticks}
          tickFormatter={(ms: number) =>
            ms === 0 ? "0" : unbroken(formatDuration(ms).replace(/\.0+ /, " "))
          }
        />
        <Tooltip content={tooltip} cursor={{ fill: "var(--color-subtle)" }} isAnimationActive={false} />
        <Bar dataKey="candidateMs" fill="var(--color-accent)" {...BAR} />
        <Bar dataKey="baselineMs" fill="var(--color-baseline)" {...BAR} />
      </BarChart>
    </ResponsiveContainer>
  );
}
