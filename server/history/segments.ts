import type { Measurement } from "../catalog/model/figures.ts";
import { median } from "../platform/statistics.ts";
import { lineOf } from "./model.ts";

const NEIGHBOURS = 5;
/** Wide enough for a weekday schedule's weekend, which is three steps. */
const GAP_FACTOR = 3.5;

/**
 * A step is a gap when it is far longer than the steps on both sides of it. Schedules change, so no fixed
 * length would do.
 */
function isGap(stepsMs: readonly number[], at: number): boolean {
  const before = median(stepsMs.slice(Math.max(0, at - NEIGHBOURS), at));
  const after = median(stepsMs.slice(at + 1, at + 1 + NEIGHBOURS));
  if (before === null && after === null) return false;
  return (stepsMs[at] ?? 0) > GAP_FACTOR * Math.max(before ?? 0, after ?? 0);
}

/** For each time, whether snapshots are missing before it. */
export function findGaps(times: readonly string[]): boolean[] {
  const timesMs = times.map(Date.parse);
  const stepsMs = timesMs.slice(1).map((time, at) => time - (timesMs[at] ?? time));
  return times.map((_, at) => at > 0 && isGap(stepsMs, at - 1));
}

/** For each time, whether a break in history lies between it and the time before. */
export function findBreaks(times: readonly string[], breakTimes: readonly string[]): boolean[] {
  return times.map((time, at) =>
    breakTimes.some((broken) => (times[at - 1] ?? time) < broken && broken <= time),
  );
}

/** Marks where a chart must lift its pen. */
export function markSegments<Point extends Measurement>(
  measurements: readonly Point[],
  breakTimes: readonly string[] = [],
): (Point & { startsSegment: boolean })[] {
  const times = measurements.map(({ measuredAt }) => measuredAt);
  const [gaps, breaks] = [findGaps(times), findBreaks(times, breakTimes)];
  return measurements.map((measurement, at) => {
    const previous = measurements[at - 1] ?? measurement;
    return {
      ...measurement,
      startsSegment: gaps[at] === true || breaks[at] === true || lineOf(previous) !== lineOf(measurement),
    };
  });
}
