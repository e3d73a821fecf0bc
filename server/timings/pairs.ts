import { groupBy } from "../platform/model/grouping.ts";
import { judgeSpeedUp, mean, median, studentT95 } from "../platform/statistics.ts";
import type {
  BufferState,
  Comparison,
  JudgedPair,
  StoredPair,
  TimedScan,
  TimingPair,
  TimingSummary,
} from "./model.ts";

/** Two scans met the same cache if their shares of hits are this close. */
export const HIT_SHARE_TOLERANCE = 0.1;
/** How far a run's own scans may raise an index's share of hits, and still count as one cache state. */
const RUN_WARMING_TOLERANCE = 1 / 3;
/** The server reports whole microseconds, and a ratio needs more than none. */
const CLOCK_TICK_MS = 0.001;

function hitShare({ pagesHit, pagesRead }: TimedScan): number {
  return pagesRead === 0 ? 1 : pagesHit / (pagesHit + pagesRead);
}

/** Null if the two scans met different caches. */
function commonHitShare({ on, off }: TimingPair): number | null {
  if (Math.abs(hitShare(on) - hitShare(off)) > HIT_SHARE_TOLERANCE) return null;
  return (hitShare(on) + hitShare(off)) / 2;
}

function stateAt(share: number): BufferState {
  if (share >= 1 - HIT_SHARE_TOLERANCE) return "shared-buffers";
  return share <= HIT_SHARE_TOLERANCE ? "outside-shared-buffers" : "mixed";
}

function timeOf({ durationMs }: TimedScan): number {
  return Math.max(durationMs, CLOCK_TICK_MS);
}

/**
 * Each scan leaves its ring of buffers behind, about 2 MB on PostgreSQL 18, so a run warms the index a little. Its
 * pairs share the state of their mean, or that drift would split them into groups too small to judge.
 */
function judgeRun(pairs: readonly StoredPair[]): JudgedPair[] {
  const shares = pairs.flatMap((pair) => commonHitShare(pair) ?? []);
  const runShare = Math.max(...shares) - Math.min(...shares) <= RUN_WARMING_TOLERANCE ? mean(shares) : null;
  return pairs.map((pair) => {
    const share = commonHitShare(pair);
    const bufferState = share === null ? null : stateAt(runShare ?? share);
    return { ...pair, ratio: timeOf(pair.off) / timeOf(pair.on), bufferState };
  });
}

/** `pairs` are of one index, oldest first. */
export function judgePairs(pairs: readonly StoredPair[]): JudgedPair[] {
  return [...groupBy(pairs, ({ runId }) => runId).values()].flatMap(judgeRun);
}

/** A geometric mean in which both orders weigh the same. */
function typicalMs(pairs: readonly JudgedPair[], side: TimingPair["first"]): number {
  const orders = [...groupBy(pairs, ({ first }) => first).values()];
  const logs = orders.flatMap((order) => mean(order.map((pair) => Math.log(timeOf(pair[side])))) ?? []);
  return Math.exp(mean(logs) ?? 0);
}

function typicalReadCalls(pairs: readonly JudgedPair[]): Pick<Comparison, "onReadCalls" | "offReadCalls"> {
  const counted = pairs.filter(({ on, off }) => on.readCalls !== null && off.readCalls !== null);
  const typical = (side: TimingPair["first"]): number | null => {
    const calls = median(counted.flatMap((pair) => pair[side].readCalls ?? []));
    return calls === null ? null : Math.round(calls);
  };
  return { onReadCalls: typical("on"), offReadCalls: typical("off") };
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
    onMs: typicalMs(alike, "on"),
    offMs: typicalMs(alike, "off"),
    ...typicalReadCalls(alike),
    ...estimate,
    spread: { low: Math.min(...ratios), high: Math.max(...ratios) },
    verdict: estimate.interval ? judgeSpeedUp(estimate.interval) : "too-few-pairs",
    firstTimedAt: (alike[0] ?? newest).measuredAt,
    lastTimedAt: newest.measuredAt,
  };
}
