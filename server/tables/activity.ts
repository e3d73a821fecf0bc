import { TABLE_COUNTS, type TableCounts } from "../catalog/model/table-counts.ts";
import type { TableActivityPoint } from "./model.ts";

/** Between two readings of one node. */
export interface CountedInterval extends TableCounts {
  sinceMs: number;
  untilMs: number;
}

/** Nodes are read at nearly the same time. A shorter stretch than this share of the range is merged with the next. */
function edgesOf(intervals: CountedInterval[], fromMs: number, toMs: number, maxPoints: number): number[] {
  const leastMs = (toMs - fromMs) / maxPoints;
  const times = intervals.flatMap(({ sinceMs, untilMs }) => [sinceMs, untilMs]).sort((a, b) => a - b);
  const edges = [fromMs];
  for (const ms of times) if (ms - (edges.at(-1) ?? 0) >= leastMs && toMs - ms >= leastMs) edges.push(ms);
  return [...edges, toMs];
}

/** Adds up all nodes over stretches that end at readings. A count is spread evenly over the time between its two readings. */
export function spreadCounts(
  intervals: CountedInterval[],
  fromMs: number,
  toMs: number,
  maxPoints: number,
): TableActivityPoint[] {
  if (toMs <= fromMs) return [];
  const edges = edgesOf(intervals, fromMs, toMs, maxPoints);
  return edges.slice(1).map((untilMs, at) => {
    const sinceMs = edges[at] ?? fromMs;
    const counts = Object.fromEntries(TABLE_COUNTS.map((name) => [name, 0])) as TableCounts;
    for (const interval of intervals) {
      const overlapMs = Math.min(untilMs, interval.untilMs) - Math.max(sinceMs, interval.sinceMs);
      if (overlapMs <= 0) continue;
      for (const name of TABLE_COUNTS)
        counts[name] += (interval[name] * overlapMs) / (interval.untilMs - interval.sinceMs);
    }
    return { since: new Date(sinceMs).toISOString(), until: new Date(untilMs).toISOString(), ...counts };
  });
}
