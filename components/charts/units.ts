import {
  formatBytes,
  formatCount,
  formatDuration,
  formatMarginPoints,
  formatPercent,
  withMargin,
} from "@/server/platform/format/quantities.ts";
import { byteTicks, countTicks, decimalTicks, PERCENT_TICKS } from "./axes.ts";
import { unbroken } from "./chart-parts.tsx";
import type { Reading } from "./series.ts";

interface Unit {
  /** The most that a figure can be. */
  max: number;
  ticks: (largest: number) => number[];
  formatTick: (value: number) => string;
  formatMargin: (margin: number) => string;
  format: (reading: Reading) => string;
}

export type UnitName = "percent" | "bytes" | "count" | "duration";

export const UNITS: Record<UnitName, Unit> = {
  percent: {
    max: 100,
    ticks: () => PERCENT_TICKS,
    formatTick: (percent) => formatPercent(percent, 0),
    formatMargin: (points) => `${formatMarginPoints(points)} points`,
    format: ({ value, margin }) =>
      `${formatPercent(value, 2)}${value !== null && margin ? ` ± ${margin.toFixed(2)}` : ""}`,
  },
  bytes: {
    max: Number.POSITIVE_INFINITY,
    ticks: byteTicks,
    formatTick: (bytes) => unbroken(formatBytes(bytes).replace(".0 ", " ")),
    formatMargin: (bytes) => `± ${formatBytes(bytes)}`,
    format: ({ value, margin }) => withMargin(value, margin ?? null, formatBytes),
  },
  duration: {
    max: Number.POSITIVE_INFINITY,
    ticks: decimalTicks,
    formatTick: (ms) => unbroken(ms < 1000 ? `${formatCount(ms)} ms` : `${formatCount(ms / 1000)} s`),
    formatMargin: (ms) => `± ${formatDuration(ms)}`,
    format: ({ value }) => formatDuration(value),
  },
  count: {
    max: Number.POSITIVE_INFINITY,
    ticks: countTicks,
    formatTick: (count) => count.toLocaleString("en-US", { notation: "compact" }),
    formatMargin: (count) => `± ${formatCount(count)}`,
    format: ({ value }) => formatCount(value),
  },
};
