import { judgeSpeedUp, mean, median, studentT95 } from "../platform/statistics.ts";
import type { BufferState, JudgedPair, TimedScan, TimingPair, TimingSummary } from "./model.ts";

/** Two scans met the same cache if their shares of hits are this close. */
const HIT_SHARE_TOLERANCE = 0.1;
/** The server reports whole microseconds, and a ratio needs more than none. */
const CLOCK_TICK_MS = 0.001;

function hitShare({ pagesHit, pagesRead }: TimedScan): number {
  return pagesRead === 0 ? 1 : pagesHit / (pagesHit + pagesRead);
}

function bufferState({ on, off }: TimingPair): BufferState | null {
  if (Math.abs(hitShare(on) - hitShare(off)) > HIT_SHARE_TOLERANCE) return null;
  const share = (hitShare(on) + hitShare(off)) / 2;
  if (share >= 1 - HIT_SHARE_TOLERANCE) return "shared-buffers";
  return share <= HIT_SHARE_TOLERANCE ? "outside-shared-buffers" : "mixed";
}

export function judgePair(pair: TimingPair): JudgedPair {
  const ratio = Math.max(pair.off.durationMs, CLOCK_TICK_MS) / Math.max(pair.on.durationMs, CLOCK_TICK_MS);
  return { ...pair, ratio, bufferState: bufferState(pair) };
}

/**
 * A crossover estimate on log ratios. Whatever going second is worth, it raises one order's mean as much as
 * it lowers the other's, so their average is free of it.
 */
function crossover(pairs: readonly JudgedPair[]): Pick<TimingSummary, "ratio" | "interval"> {
  const logsOf = (first: TimingPair["first"]): number[] =>
    pairs.filter((pair) => pair.first === first).map(({ ratio }) => Math.log(ratio));
  const [onFirst, offFirst] = [logsOf("on"), logsOf("off")];
  const [onFirstMean, offFirstMean] = [mean(onFirst), mean(offFirst)];
  if (onFirstMean === null || offFirstMean === null) return { ratio: null, interval: null };
  const effect = (onFirstMean + offFirstMean) / 2;
  if (Math.min(onFirst.length, offFirst.length) < 2) return { ratio: Math.exp(effect), interval: null };

  const residuals = [
    ...onFirst.map((log) => log - onFirstMean),
    ...offFirst.map((log) => log - offFirstMean),
  ];
  const degreesOfFreedom = pairs.length - 2;
  const variance = residuals.reduce((sum, residual) => sum + residual ** 2, 0) / degreesOfFreedom;
  const margin =
    (studentT95(degreesOfFreedom) * Math.sqrt(variance * (1 / onFirst.length + 1 / offFirst.length))) / 2;
  return {
    ratio: Math.exp(effect),
    interval: { low: Math.exp(effect - margin), high: Math.exp(effect + margin) },
  };
}

/** `pairs` are oldest first. */
export function summarisePairs(pairs: readonly JudgedPair[]): TimingSummary | null {
  const newest = pairs.findLast((pair) => pair.bufferState !== null);
  if (!newest?.bufferState) return null;
  const alike = pairs.filter(
    (pair) => pair.bufferState === newest.bufferState && pair.ioMethod === newest.ioMethod,
  );
  const ratios = alike.map(({ ratio }) => ratio);
  const estimate = crossover(alike);
  return {
    bufferState: newest.bufferState,
    osCache: "unknown",
    ioMethod: newest.ioMethod,
    pairCount: alike.length,
    medianOnMs: median(alike.map(({ on }) => on.durationMs)) ?? newest.on.durationMs,
    medianOffMs: median(alike.map(({ off }) => off.durationMs)) ?? newest.off.durationMs,
    ...estimate,
    spread: { low: Math.min(...ratios), high: Math.max(...ratios) },
    verdict: estimate.interval ? judgeSpeedUp(estimate.interval) : "too-few-pairs",
  };
}
