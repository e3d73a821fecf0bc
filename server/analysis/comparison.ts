import type { Comparison } from "../model/lab.ts";
import { type Interval, median, pairedRatio } from "./statistics.ts";

function verdictOf(interval: Interval | null): Comparison["verdict"] {
  if (interval === null) return "too-few-runs";
  if (interval.low > 1) return "faster";
  return interval.high < 1 ? "slower" : "no-difference";
}

/** The runs of one round share a position in the two lists. */
export function compareRuns(baselineMs: readonly number[], candidateMs: readonly number[]): Comparison {
  const { ratio = null, interval = null } = pairedRatio(baselineMs, candidateMs) ?? {};
  return {
    baselineMedianMs: median(baselineMs),
    candidateMedianMs: median(candidateMs),
    ratio,
    interval,
    verdict: verdictOf(interval),
  };
}
