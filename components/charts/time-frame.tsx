import type { ComponentProps, ReactNode } from "react";
import { CartesianGrid, Tooltip, usePlotArea, XAxis } from "recharts";
import { useTimeZone } from "@/components/live/clock.tsx";
import { type TimeSpan, tickOffsets, timeTicks } from "./axes.ts";
import { AXIS, GRID, GUIDE, unbroken, ValueAxis, X_PADDING } from "./chart-parts.tsx";

interface TimeFrameProps {
  span: TimeSpan;
  yTicks: number[];
  formatTick(value: number): string;
  tooltip: ComponentProps<typeof Tooltip>["content"];
}

/** The grid, axes and cursor of a chart whose rows have `atMs`. */
export function TimeFrame({ span, yTicks, formatTick, tooltip }: TimeFrameProps): ReactNode {
  const xTicks = timeTicks(span, useTimeZone());
  return (
    <>
      <CartesianGrid {...GRID} />
      <XAxis
        {...AXIS}
        dataKey="atMs"
        type="number"
        domain={[span.fromMs, span.toMs]}
        padding={X_PADDING}
        ticks={[...xTicks.keys()]}
        tickFormatter={(atMs: number) => unbroken(xTicks.get(atMs) ?? "")}
        interval="equidistantPreserveStart"
        minTickGap={12}
      />
      <ValueAxis ticks={yTicks} interval={0} tickFormatter={formatTick} />
      <Tooltip
        content={tooltip}
        filterNull={false}
        cursor={{ stroke: GUIDE.stroke }}
        isAnimationActive={false}
      />
    </>
  );
}

/** Short strokes along the time axis. A line for each vacuum would bury the data. */
export function VacuumTicks({ timesMs, span }: { timesMs: number[]; span: TimeSpan }): ReactNode {
  const plot = usePlotArea();
  if (!plot || timesMs.length === 0) return null;
  const strokes = tickOffsets(timesMs, span, plot.width - X_PADDING.left - X_PADDING.right).map(
    (offset) => `M${plot.x + X_PADDING.left + offset + 0.5} ${plot.y + plot.height}v-6`,
  );
  return <path className="vacuums stroke-baseline" d={strokes.join("")} />;
}
