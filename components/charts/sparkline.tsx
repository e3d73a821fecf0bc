import type { ReactNode } from "react";
import { formatPercent } from "@/server/platform/format/quantities.ts";

const WIDTH = 72;
const HEIGHT = 18;
const INSET = 2;

// Scaling to the data alone would draw a wobble of a tenth of a point as a collapse.
const MIN_SPAN_POINTS = 25;

export function Sparkline({ percents, label }: { percents: number[]; label?: string }): ReactNode {
  const [first, last] = [percents[0], percents.at(-1)];
  if (first === undefined || last === undefined) return null;
  const [low, high] = [Math.min(...percents), Math.max(...percents)];
  const span = Math.max(high - low, MIN_SPAN_POINTS);
  const step = (WIDTH - 2 * INSET) / Math.max(percents.length - 1, 1);
  const x = (position: number): number => WIDTH - INSET - (percents.length - 1 - position) * step;
  const y = (percent: number): number =>
    HEIGHT / 2 - ((percent - (low + high) / 2) / span) * (HEIGHT - 2 * INSET);
  const points = percents.map((percent, position) => `${x(position).toFixed(1)},${y(percent).toFixed(1)}`);
  return (
    <svg
      width={WIDTH}
      height={HEIGHT}
      role="img"
      aria-label={label ?? `From ${formatPercent(first)} to ${formatPercent(last)}`}
      className="text-accent"
    >
      <polyline
        points={points.join(" ")}
        fill="none"
        stroke="currentColor"
        strokeWidth={1.25}
        strokeLinejoin="round"
      />
      <circle cx={WIDTH - INSET} cy={y(last)} r={1.75} fill="currentColor" />
    </svg>
  );
}
