"use client";

import type { ReactNode } from "react";
import { Bar, BarChart, CartesianGrid, ReferenceLine, ResponsiveContainer, Tooltip, XAxis } from "recharts";
import { formatCount, formatShare } from "@/server/platform/format/quantities.ts";
import { Disclosure } from "../ui/disclosure.tsx";
import { Table } from "../ui/table.tsx";
import { PERCENT_TICKS } from "./axes.ts";
import { AXIS, GRID, GUIDE, MARGIN, TOOLTIP_BOX, ValueAxis } from "./chart-parts.tsx";
import { UNITS } from "./units.ts";

interface HistogramChartProps {
  /** Leaf pages in equal steps of density, from 0 to 100%. */
  leafCounts: number[];
  fillFactorPercent: number | null;
}

export function HistogramChart({ leafCounts, fillFactorPercent }: HistogramChartProps): ReactNode {
  const step = 100 / leafCounts.length;
  const total = leafCounts.reduce((sum, count) => sum + count, 0);
  const bars = leafCounts.map((count, position) => ({
    middle: (position + 0.5) * step,
    range: `${position * step} to ${(position + 1) * step}%`,
    count,
    share: formatShare(count, total),
  }));
  const ticks = UNITS.count.ticks(Math.max(...leafCounts));

  function tooltip({ label, active }: { label?: string | number; active: boolean }): ReactNode {
    const bar = bars.find(({ middle }) => middle === label);
    if (!active || !bar) return null;
    return (
      <div role="tooltip" aria-live="polite" className={TOOLTIP_BOX}>
        <p className="text-muted">{bar.range} full</p>
        <p className="text-sm">
          Leaf pages: <span className="font-semibold">{formatCount(bar.count)}</span> ({bar.share})
        </p>
      </div>
    );
  }

  return (
    <div className="mt-auto">
      <ResponsiveContainer height={210}>
        <BarChart data={bars} margin={{ ...MARGIN, right: 28 }} aria-label="Leaf pages by density">
          <CartesianGrid {...GRID} />
          <XAxis
            {...AXIS}
            dataKey="middle"
            type="number"
            domain={[0, 100]}
            ticks={PERCENT_TICKS}
            tickFormatter={UNITS.percent.formatTick}
          />
          <ValueAxis ticks={ticks} interval={0} tickFormatter={UNITS.count.formatTick} />
          <Tooltip content={tooltip} cursor={false} isAnimationActive={false} />
          <Bar
            dataKey="count"
            fill="var(--color-accent)"
            barSize={`${0.85 * step}%`}
            radius={[2, 2, 0, 0]}
            minPointSize={(count) => (count ? 2 : 0)}
            activeBar={{ fill: "var(--color-ink)" }}
            isAnimationActive={false}
          />
          {fillFactorPercent !== null && (
            <ReferenceLine
              x={fillFactorPercent}
              {...GUIDE}
              stroke="var(--color-ink)"
              label={{ ...AXIS.tick, value: `fillfactor ${fillFactorPercent}`, position: "top", dx: -16 }}
            />
          )}
        </BarChart>
      </ResponsiveContainer>
      <Disclosure label="Values as a table">
        <Table
          capped
          label="Leaf pages by density"
          rows={bars}
          rowKey={({ middle }) => middle}
          columns={[
            { header: "Density", cell: ({ range }) => range },
            { header: "Leaf pages", numeric: true, cell: ({ count }) => formatCount(count) },
            { header: "Share", numeric: true, cell: ({ share }) => share },
          ]}
        />
      </Disclosure>
    </div>
  );
}
