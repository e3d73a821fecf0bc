import { judgeSpeedUp, median, pairedRatio } from "../../platform/statistics.ts";
import type { Comparison } from "../model/run.ts";

/** The runs of one round share a position in the two lists. */
export function compareRuns(baselineMs: readonly number[], candidateMs: readonly number[]): Comparison {
  const { ratio = null, interval = null } = pairedRatio(baselineMs, candidateMs) ?? {};
  return {
    baselineMedianMs: median(baselineMs),
    candidateMedianMs: median(candidateMs),
    ratio,
    interval,
    verdict: interval ? judgeSpeedUp(interval) : "too-few-runs",
  };
}
