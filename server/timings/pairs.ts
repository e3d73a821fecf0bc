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

function pairHitShare({ on, off }: TimingPair): number {
  return (hitShare(on) + hitShare(off)) / 2;
}

function stateAt(share: number): BufferState {
  if (share >= 1 - HIT_SHARE_TOLERANCE) return "shared-buffers";
  return share <= HIT_SHARE_TOLERANCE ? "outside-shared-buffers" : "mixed";
}

function timeOf({ durationMs }: TimedScan): number {
  return Math.max(durationMs, CLOCK_TICK_MS);
}

export function judgePair(pair: StoredPair): JudgedPair {
  const metOneCache = Math.abs(hitShare(pair.on) - hitShare(pair.off)) <= HIT_SHARE_TOLERANCE;
  return {
    ...pair,
    ratio: timeOf(pair.off) / timeOf(pair.on),
    bufferState: metOneCache ? stateAt(pairHitShare(pair)) : null,
  };
}

/**
 * Each scan leaves its ring of buffers behind, about 2 MB on PostgreSQL 18, so a run warms the index a little. Its
 * pairs go by their mean share of hits, or that drift would split them into groups too small to judge.
 */
function withRunShare(run: readonly JudgedPair[]): { pair: JudgedPair; share: number }[] {
  const shares = run.map(pairHitShare);
  const runShare = Math.max(...shares) - Math.min(...shares) <= RUN_WARMING_TOLERANCE ? mean(shares) : null;
  return run.map((pair) => ({ pair, share: runShare ?? pairHitShare(pair) }));
}

/**
 * The pairs that ran in the same conditions as the newest comparable one. Those just across the border of its cache
 * state count too, or an index that wavers between 9% and 11% of hits would keep losing most of its pairs.
 */
export function countedPairs(pairs: readonly JudgedPair[]): JudgedPair[] {
  const comparable = pairs.filter(({ bufferState }) => bufferState !== null);
  const placed = [...groupBy(comparable, ({ runId }) => runId).values()].flatMap(withRunShare);
  const newest = placed.at(-1);
  if (!newest) return [];
  const isAlike = (share: number): boolean =>
    stateAt(share) === stateAt(newest.share) || Math.abs(share - newest.share) <= HIT_SHARE_TOLERANCE;
  return placed
    .filter(({ pair, share }) => pair.ioMethod === newest.pair.ioMethod && isAlike(share))
    .map(({ pair }) => pair);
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
  const alike = countedPairs(pairs);
  const newest = alike.at(-1);
  if (!newest) return null;
  const ratios = alike.map(({ ratio }) => ratio);
  const estimate = crossover(alike);
  return {
    bufferState: stateAt(mean(alike.map(pairHitShare)) ?? 0),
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
