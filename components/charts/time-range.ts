import { createLoader, createSerializer, parseAsStringLiteral } from "nuqs/server";
import type { HistoryQuery } from "@/server/platform/model/series.ts";
import { DAY_MS, HOUR_MS } from "@/server/platform/model/time.ts";

export const TIME_RANGES = [
  { value: "5m", label: "5 min", spanMs: HOUR_MS / 12 },
  { value: "1h", label: "1 h", spanMs: HOUR_MS },
  { value: "24h", label: "24 h", spanMs: DAY_MS },
  { value: "7d", label: "7 d", spanMs: 7 * DAY_MS },
  { value: "30d", label: "30 d", spanMs: 30 * DAY_MS },
  { value: "1y", label: "1 y", spanMs: 365 * DAY_MS },
  { value: "all", label: "All", spanMs: null },
] as const;

export type TimeRange = (typeof TIME_RANGES)[number]["value"];

export const rangeParameter = parseAsStringLiteral(TIME_RANGES.map(({ value }) => value)).withDefault("all");
export const loadTimeRange = createLoader({ range: rangeParameter });
export const timeRangeHref = createSerializer({ range: rangeParameter });

export function historyQueryFor(range: TimeRange, nowMs: number): HistoryQuery {
  const spanMs = TIME_RANGES.find(({ value }) => value === range)?.spanMs;
  return { from: spanMs ? new Date(nowMs - spanMs).toISOString() : undefined, maxPoints: 400 };
}
