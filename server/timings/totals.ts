import { groupBy } from "../platform/model/grouping.ts";
import { sumOf } from "../platform/model/sums.ts";
import { type Interval, judgeSpeedUp, studentT95 } from "../platform/statistics.ts";
import type { JudgedPair, SpeedUpPoint, TimedIndex, TimingSummary, TimingTotal } from "./model.ts";
import { summarisePairs } from "./pairs.ts";

// Sums over several indexes. Only those in one cache state, with one io_method, are ever added up.

type Part = TimingSummary & Pick<TimedIndex, "indexId" | "sizeBytes">;

function conditionsOf({ bufferState, ioMethod }: TimingSummary): string {
  return `${bufferState} ${ioMethod}`;
}

/** Each index's uncertainty counts by its share of the time. The degrees of freedom are Welch and Satterthwaite's. */
function intervalOfSum(parts: readonly Part[], onMs: number, offMs: number): Interval | null {
  const terms = parts.flatMap((part) => {
    if (!part.interval) return [];
    const degrees = part.pairCount - 2;
    const standardError = Math.log(part.interval.high / part.interval.low) / 2 / studentT95(degrees);
    const share = (part.onMs / onMs + part.offMs / offMs) / 2;
    return { degrees, variance: (share * standardError) ** 2 };
  });
  if (terms.length === 0) return null;
  const variance = sumOf(terms, (term) => term.variance);
  const degrees = variance ** 2 / sumOf(terms, (term) => term.variance ** 2 / term.degrees);
  // The addition keeps a rounding error from costing a whole degree.
  const margin = variance === 0 ? 0 : studentT95(degrees + 1e-9) * Math.sqrt(variance);
  return { low: (offMs / onMs) * Math.exp(-margin), high: (offMs / onMs) * Math.exp(margin) };
}

function totalOf(alike: readonly Part[]): TimingTotal | [] {
  const judged = alike.filter(({ interval }) => interval);
  const parts = judged.length > 0 ? judged : alike;
  const [first] = parts;
  if (!first) return [];
  const [onMs, offMs] = [sumOf(parts, (part) => part.onMs), sumOf(parts, (part) => part.offMs)];
  const calls = (side: "onReadCalls" | "offReadCalls"): number | null =>
    parts.some((part) => part[side] === null) ? null : sumOf(parts, (part) => part[side] ?? 0);
  const times = parts.flatMap(({ firstTimedAt, lastTimedAt }) => [firstTimedAt, lastTimedAt]).sort();
  const interval = intervalOfSum(parts, onMs, offMs);
  return {
    bufferState: first.bufferState,
    ioMethod: first.ioMethod,
    indexIds: parts.map(({ indexId }) => indexId),
    sizeBytes: sumOf(parts, (part) => part.sizeBytes),
    pairCount: sumOf(parts, (part) => part.pairCount),
    onMs,
    offMs,
    onReadCalls: calls("onReadCalls"),
    offReadCalls: calls("offReadCalls"),
    ratio: offMs / onMs,
    interval,
    verdict: interval ? judgeSpeedUp(interval) : "too-few-pairs",
    firstTimedAt: times[0] ?? first.firstTimedAt,
    lastTimedAt: times.at(-1) ?? first.lastTimedAt,
  };
}

/** The order never looks at the result, so the first is not the most flattering one. */
export function sumTimings(
  indexes: readonly Pick<TimedIndex, "indexId" | "sizeBytes" | "summary">[],
): TimingTotal[] {
  const parts = indexes.flatMap(({ indexId, sizeBytes, summary }) =>
    summary?.ratio ? { ...summary, indexId, sizeBytes } : [],
  );
  const [newest] = parts.toSorted((a, b) => b.lastTimedAt.localeCompare(a.lastTimedAt));
  const rank = ({ ioMethod, bufferState, interval }: TimingTotal): number =>
    4 * Number(ioMethod === newest?.ioMethod) +
    2 * Number(bufferState !== "shared-buffers") +
    Number(interval !== null);
  return [...groupBy(parts, conditionsOf).values()]
    .flatMap(totalOf)
    .sort((a, b) => rank(b) - rank(a) || b.sizeBytes - a.sizeBytes);
}

/** A point for each run and cache state, oldest first. */
export function speedUpsByRun(pairsByIndex: JudgedPair[][]): SpeedUpPoint[] {
  const timed = pairsByIndex.flatMap((pairs) =>
    [...groupBy(pairs, ({ runId }) => runId)].flatMap(([runId, own]) => {
      const summary = summarisePairs(own);
      return summary?.ratio ? { key: `${runId} ${conditionsOf(summary)}`, ...summary } : [];
    }),
  );
  const points = [...groupBy(timed, ({ key }) => key).values()].flatMap((parts) => {
    const [last] = parts.toSorted((a, b) => b.lastTimedAt.localeCompare(a.lastTimedAt));
    if (!last) return [];
    const { lastTimedAt: measuredAt, bufferState, ioMethod } = last;
    const [onMs, offMs] = [sumOf(parts, (part) => part.onMs), sumOf(parts, (part) => part.offMs)];
    const counts = { indexCount: parts.length, pairCount: sumOf(parts, (part) => part.pairCount) };
    return { measuredAt, bufferState, ioMethod, ...counts, onMs, offMs, ratio: offMs / onMs };
  });
  return points.sort((a, b) => a.measuredAt.localeCompare(b.measuredAt));
}
