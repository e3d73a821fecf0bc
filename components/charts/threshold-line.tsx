import type { ReactNode } from "react";
import { usePlotArea } from "recharts";
import type { TimeSpan } from "./axes.ts";
import { X_PADDING } from "./chart-parts.tsx";

export const THRESHOLD_LOOK = { stroke: "var(--color-warning)", strokeDasharray: "6 4" };

export interface ThresholdPoint {
  atMs: number;
  value: number;
}

interface ThresholdLineProps {
  points: ThresholdPoint[];
  span: TimeSpan;
  /** The top of the value axis. */
  max: number;
}

/** A threshold that changes over time. It is held level before its first point and after its last. */
export function ThresholdLine({ points, span, max }: ThresholdLineProps): ReactNode {
  const plot = usePlotArea();
  const [first, last] = [points[0], points.at(-1)];
  if (!plot || !first || !last) return null;
  const widthPx = plot.width - X_PADDING.left - X_PADDING.right;
  const x = (atMs: number): number =>
    plot.x + X_PADDING.left + (widthPx * Math.max(0, atMs - span.fromMs)) / (span.toMs - span.fromMs);
  const y = (value: number): number => plot.y + plot.height * (1 - value / max);
  const corners = [{ ...first, atMs: span.fromMs }, ...points, { ...last, atMs: span.toMs }];
  const path = corners.map(({ atMs, value }) => `${x(atMs)},${y(value)}`).join("L");
  return <path className="threshold" d={`M${path}`} fill="none" {...THRESHOLD_LOOK} />;
}
