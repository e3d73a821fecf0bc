"use client";

import type { ReactNode } from "react";
import {
  CartesianGrid,
  ErrorBar,
  Line,
  LineChart,
  ReferenceLine,
  ResponsiveContainer,
  Tooltip,
  XAxis,
} from "recharts";
import { decimalTicks } from "./axes.ts";
import { AXIS, GRID, GUIDE, MARGIN, TOOLTIP_BOX, unbroken, ValueAxis } from "./chart-parts.tsx";

export interface SweepPoint {
  setting: string;
  /** Null leaves a gap. */
  ratio: number | null;
  interval: { low: number; high: number } | null;
  note: string;
}

interface SweepChartProps {
  label: string;
  points: SweepPoint[];
  /** The axis reaches this. Charts that stand side by side are given the same. */
  highestRatio: number;
}

/** A ratio at each step of a setting, with its interval as a whisker and a guide at 1. */
export function SweepChart({ label, points, highestRatio }: SweepChartProps): ReactNode {
  const ticks = decimalTicks(Math.max(highestRatio, 1));
  const data = points.map(({ setting, ratio, interval }) => ({
    setting,
    ratio,
    reach: ratio === null || interval === null ? undefined : [ratio - interval.low, interval.high - ratio],
  }));

  function tooltip({ label: setting, active }: { label?: string | number; active: boolean }): ReactNode {
    const point = points.find((each) => each.setting === setting);
    if (!active || !point) return null;
    return (
      <div role="tooltip" aria-live="polite" className={TOOLTIP_BOX}>
        <p className="text-muted">{point.setting}</p>
        <p className="font-semibold text-sm">{point.note}</p>
      </div>
    );
  }

  return (
    <ResponsiveContainer height={210}>
      <LineChart data={data} margin={MARGIN} aria-label={label}>
        <CartesianGrid {...GRID} />
        <XAxis {...AXIS} dataKey="setting" tickFormatter={unbroken} padding={{ left: 24, right: 24 }} />
        <ValueAxis
          width={44}
          allowDataOverflow
          ticks={ticks}
          tickFormatter={(ratio: number) => `${Number(ratio.toFixed(2))}×`}
        />
        <ReferenceLine y={1} {...GUIDE} />
        <Tooltip content={tooltip} cursor={GUIDE} filterNull={false} isAnimationActive={false} />
        <Line
          dataKey="ratio"
          stroke="var(--color-accent)"
          strokeWidth={2}
          dot={{ r: 3, fill: "var(--color-accent)" }}
          isAnimationActive={false}
        >
          <ErrorBar
            dataKey="reach"
            width={4}
            strokeWidth={1}
            stroke="var(--color-accent)"
            isAnimationActive={false}
          />
        </Line>
      </LineChart>
    </ResponsiveContainer>
  );
}
