import type { ComponentProps, ReactNode } from "react";
import { YAxis } from "recharts";
import { formatWallClock } from "@/server/platform/format/times.ts";
import { useTimeZone } from "../live/clock.tsx";

export const AXIS = {
  axisLine: false,
  tickLine: false,
  tick: { fill: "var(--color-muted)", fontSize: 11 },
} as const;

export const GRID = { vertical: false, stroke: "var(--color-line)" } as const;
export const GUIDE = { stroke: "var(--color-baseline)", strokeDasharray: "4 4" };
export const TOOLTIP_BOX =
  "rounded-lg border border-line-strong bg-surface px-3 py-2 text-xs tabular-nums shadow-lg";
export const MARGIN = { top: 18, right: 20, bottom: 0, left: 4 };
export const X_PADDING = { left: 4, right: 4 };
/** Recharts wraps a tick's label at any ordinary space. */
export function unbroken(label: string): string {
  return label.replaceAll(" ", "\u00a0");
}

interface TooltipBoxProps {
  at: string | number;
  rows: [label: string, value: string][];
  note: string;
}

export function TooltipBox({ at, rows, note }: TooltipBoxProps): ReactNode {
  return (
    <div role="tooltip" aria-live="polite" className={TOOLTIP_BOX}>
      <time dateTime={new Date(at).toISOString()} className="text-muted">
        {formatWallClock(at, useTimeZone())}
      </time>
      <dl className="my-1 grid grid-cols-[1fr_auto] gap-x-4 text-sm">
        {rows.map(([label, value]) => (
          <div key={label} className="contents">
            <dt>{label}</dt>
            <dd className="text-right font-semibold">{value}</dd>
          </div>
        ))}
      </dl>
      <p className="wrap-anywhere max-w-64 text-muted">{note}</p>
    </div>
  );
}

/** From zero to the highest tick. */
export function ValueAxis({ ticks, ...axis }: ComponentProps<typeof YAxis> & { ticks: number[] }): ReactNode {
  return <YAxis {...AXIS} width={62} domain={[0, Math.max(...ticks)]} ticks={ticks} {...axis} />;
}
