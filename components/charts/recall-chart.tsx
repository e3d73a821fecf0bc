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
import { formatRecall } from "@/server/catalog/format.ts";
import type { RecallPoint } from "@/server/catalog/model/recall.ts";
import { formatDuration, formatPercent } from "@/server/platform/format/quantities.ts";
import { PERCENT_TICKS } from "./axes.ts";
import { AXIS, GRID, GUIDE, MARGIN, TOOLTIP_BOX, unbroken, ValueAxis } from "./chart-parts.tsx";

interface RecallChartProps {
  settingName: string;
  curve: RecallPoint[];
  settingInForce: number;
  thresholdPercent: number;
}

const ACCENT = { stroke: "var(--color-accent)", isAnimationActive: false };

/** Recall at each value of a search setting, with its margin as a whisker, and the time of a search along the top. */
export function RecallChart({
  settingName,
  curve,
  settingInForce,
  thresholdPercent,
}: RecallChartProps): ReactNode {
  const data = curve.map(({ setting, recallPercent, marginPoints }) => ({
    setting,
    recallPercent,
    reach: [Math.min(marginPoints, recallPercent), Math.min(marginPoints, 100 - recallPercent)],
  }));
  const pointAt = (setting: unknown): RecallPoint | undefined => curve.find((one) => one.setting === setting);

  function tooltip({ label, active }: { label?: string | number; active: boolean }): ReactNode {
    const point = pointAt(label);
    if (!active || !point) return null;
    return (
      <div role="tooltip" aria-live="polite" className={TOOLTIP_BOX}>
        <p className="text-muted">
          {settingName} = {point.setting}
        </p>
        <p className="font-semibold text-sm">
          {formatRecall(point)} in {formatDuration(point.searchMs)}
        </p>
      </div>
    );
  }

  const settings = { ...AXIS, dataKey: "setting", padding: { left: 28, right: 28 } };
  return (
    <ResponsiveContainer height={230}>
      <LineChart data={data} margin={MARGIN} aria-label={`Recall by ${settingName}`}>
        <CartesianGrid {...GRID} />
        <XAxis {...settings} />
        <XAxis
          {...settings}
          xAxisId="time"
          orientation="top"
          axisLine={false}
          tickFormatter={(setting: number) => unbroken(formatDuration(pointAt(setting)?.searchMs ?? null))}
        />
        <ValueAxis
          width={44}
          ticks={PERCENT_TICKS}
          tickFormatter={(percent: number) => formatPercent(percent, 0)}
        />
        <ReferenceLine
          y={thresholdPercent}
          {...GUIDE}
          label={{ ...AXIS.tick, value: "Threshold", position: "insideTopRight" }}
        />
        <ReferenceLine
          x={settingInForce}
          {...GUIDE}
          label={{ ...AXIS.tick, value: "In use", position: "insideBottomLeft" }}
        />
        <Tooltip content={tooltip} cursor={GUIDE} isAnimationActive={false} />
        <Line dataKey="recallPercent" {...ACCENT} strokeWidth={2} dot={{ r: 3, fill: ACCENT.stroke }}>
          <ErrorBar dataKey="reach" width={4} strokeWidth={1} {...ACCENT} />
        </Line>
      </LineChart>
    </ResponsiveContainer>
  );
}
