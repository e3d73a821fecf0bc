import { DAY_MS } from "../platform/model/time.ts";
import { mean, median, studentT95 } from "../platform/statistics.ts";
import { type Curve, fitCurve, fitLine, meanY, neededShare, type Pair, since, toBins } from "./fit.ts";
import type { ForecastGrowth, ForecastShape } from "./model.ts";
import { bloatFactor, findJump, type Jump, type Sample } from "./samples.ts";

/** Why the trend has its shape. */
type Course = "flat" | "levelled" | "levelling" | "falling" | "waves" | "rising";

/** Functions take the time past the last sample, in lengths of the history. */
export interface Trend {
  shape: Exclude<ForecastShape, "unknown">;
  course: Course;
  jump: Jump | null;
  growth: ForecastGrowth;
  factor(x: number): number;
  /** The band is the factor times and over this. */
  spread(x: number): number;
  neededBytes(x: number): number;
}

/** How far a trend is carried on, in lengths of the history. */
export const HORIZON = 3;

const LEAST_BINS = 5;
/** The fit leaves out the start of the history, where a fresh index behaves as it never will again. */
const FIT_FROM = -2 / 3;
/** Decay is a rise of the factor by this much within one more length of the history. */
const DECAY_RISE = 1.05;
/** A change in the factor is noise unless it exceeds this many margins, and this share. */
const MARGINS_OF_CHANGE = 2;
const LEAST_CHANGE = 0.01;
/** Standard errors that put a slope beyond doubt. */
const CERTAIN_ERRORS = 8;
/** An index has settled if its factor has come this far from where it began. */
const SETTLED_RISE = 1.1;
/** Inserts alone leave a page at least half full, where a build fills it to 90%. */
const SPLIT_CEILING = 1.8;
/** Above the crest of any but the first wave of splits: 35% bloat. */
const WAVE_CREST = 1.54;
/** The mean of those waves: leaves 69% full. */
const WAVE_MEAN = 1.3;
/** Of the normal distribution, for a band that holds 90%. */
const BAND_DEVIATIONS = 1.645;
/** Uncertainty beyond the fit's own, in the factor's logarithm: a share of the projected change, and a drift. */
const CHANGE_DOUBT = 0.15;
const DRIFT_DOUBT = 0.01;

/** A series as if the jump had come before its start. */
function levelled(
  samples: readonly Sample[],
  jump: Jump | null,
  read: (sample: Sample) => number,
  shift: (value: number, before: number, after: number) => number,
): Pair[] {
  const [startMs, endMs] = [(samples[0] as Sample).atMs, (samples.at(-1) as Sample).atMs];
  return samples.map((sample, at) => {
    const x = (sample.atMs - endMs) / (endMs - startMs);
    if (jump === null || at >= jump.to) return { x, y: read(sample) };
    const [before, after] = [read(samples[jump.from] as Sample), read(samples[jump.to] as Sample)];
    return { x, y: at > jump.from ? after : shift(read(sample), before, after) };
  });
}

function isClear({ slope, slopeError }: { slope: number; slopeError: number }, count: number): boolean {
  return Math.abs(slope) > 1.2 * studentT95(Math.max(count - 2, 1)) * slopeError;
}

/** The means of the fifths of the history that hold any bins. */
function fifths(bins: readonly Pair[]): number[] {
  return [0, 1, 2, 3, 4]
    .map((fifth) => bins.filter(({ x }) => Math.min(Math.floor((x + 1) * 5 + 1e-6), 4) === fifth))
    .filter((members) => members.length > 0)
    .map(meanY);
}

interface Path {
  course: Course;
  factor(x: number): number;
  /** How far measurements stray from the path in the long run, where that is more than they do now. */
  swing: number;
}

function choosePath(bins: readonly Pair[], curve: Curve, growth: number, margin: number): Path {
  const recent = since(bins, FIT_FROM, LEAST_BINS);
  const along = (x: number): number => Math.max(1, curve.level + curve.slope * curve.progress(x));
  const now = along(0);
  const parts = fifths(bins);
  const [peak, trough] = [Math.max(...parts), Math.min(...parts)];
  const change = Math.abs(now - along((recent[0] as Pair).x)) / now;
  const isMoving =
    isClear(curve, recent.length) && change > Math.max(MARGINS_OF_CHANGE * margin, LEAST_CHANGE);
  const isAtPeak = (parts.at(-1) as number) >= 0.99 * peak;

  // Inserts all over the key space split leaves in waves, whose height goes with the growth in rows.
  const rowChange = -Math.log(neededShare(growth, -1));
  const isBounded = isAtPeak ? now < WAVE_CREST : peak < SPLIT_CEILING;
  if (isBounded && peak > 1.08 * trough && Math.log(peak / trough) < 1.5 * rowChange) {
    const last = (bins.at(-1) as Pair).y;
    // Only a fall shows that the bloat comes down again.
    const hasFallen = parts.some((part, at) => part < 0.97 * (parts[at - 1] ?? 0));
    const level = Math.max(Math.min(peak, WAVE_MEAN), hasFallen ? 1 : now);
    const factor = (x: number): number => level + (last - level) * Math.exp(-8 * growth * x);
    return { course: "waves", factor, swing: 0.45 * Math.log(peak / trough) };
  }
  if (isMoving && curve.slope > 0 && isAtPeak) {
    // A slow rise counts too if it is beyond doubt, and adds up to as much by the horizon.
    const isCertain = curve.slope > CERTAIN_ERRORS * curve.slopeError && !curve.isDamped;
    const leastRise = (curve.slope - curve.slopeError) * curve.progress(isCertain ? HORIZON : 1);
    return { course: now + leastRise > DECAY_RISE * now ? "rising" : "levelling", factor: along, swing: 0 };
  }
  if (isMoving && along(1) * DECAY_RISE < now && (parts.at(-1) as number) <= 1.01 * trough) {
    return { course: "falling", factor: along, swing: 0 };
  }
  const level = Math.max(1, meanY(since(bins, -1 / 3, 3)));
  return { course: "flat", factor: () => level, swing: 0 };
}

function rootMeanSquare(values: readonly number[]): number {
  return Math.sqrt(mean(values.map((value) => value * value)) ?? 0);
}

/** Null if the samples are bunched in too few stretches of time. */
export function findTrend(samples: readonly Sample[]): Trend | null {
  const jump = findJump(samples);
  const factors = levelled(samples, jump, bloatFactor, (value, before, after) => (value * after) / before);
  const bins = toBins(factors);
  if (bins.length < LEAST_BINS) return null;

  const last = samples.at(-1) as Sample;
  const days = (last.atMs - (samples[0] as Sample).atMs) / DAY_MS;
  const recentBytes = (read: (sample: Sample) => number): Pair[] =>
    since(
      toBins(levelled(samples, jump, read, (value, before, after) => value + after - before)),
      FIT_FROM,
      LEAST_BINS,
    );
  const neededBins = recentBytes(({ neededBytes }) => neededBytes);
  const needed = fitLine(neededBins);
  const size = fitLine(recentBytes(({ sizeBytes }) => sizeBytes));
  const neededNow = Math.max(needed.level, last.neededBytes / 2);
  const growth = isClear(needed, neededBins.length) ? Math.min(needed.slope / neededNow, 0.9) : 0;

  const curve = fitCurve(since(bins, FIT_FROM, LEAST_BINS), growth);
  const recent = since(factors, -1 / 2, LEAST_BINS);
  const margins = samples
    .slice(-recent.length)
    .map(({ marginBytes, neededBytes }) => marginBytes / neededBytes);
  const margin = Math.min(median(margins) ?? 0, 1);
  // An estimate errs the same way each time, so its margin widens the band but hides no trend.
  const path = choosePath(bins, curve, growth, last.isEstimate ? 0 : margin);

  const start = mean(samples.slice(0, Math.min(3, samples.length / 4)).map(bloatFactor)) as number;
  const hasRisen = path.factor(1) > SETTLED_RISE * start * (jump?.isChangeOfRows ? jump.ratio : 1);
  const isSettling = path.course === "falling" || hasRisen;
  const course = path.course === "flat" && hasRisen ? "levelled" : path.course;

  const fitted = (x: number): number =>
    path.course === "flat" ? path.factor(0) : Math.max(1, curve.level + curve.slope * curve.progress(x));
  const scatter = rootMeanSquare(recent.map(({ x, y }) => Math.log(Math.max(1, y) / fitted(x))));
  const noise = Math.max(scatter, margin / 1.96, 0.003);
  const spread = (x: number): number => {
    const fitDoubt = path.course === "waves" ? 0 : (curve.slopeError * curve.progress(x)) / path.factor(x);
    const change = Math.log(path.factor(x) / path.factor(0));
    const swing = path.swing * Math.min(1, 5 * x);
    const deviation = Math.hypot(noise, swing, fitDoubt, CHANGE_DOUBT * change, DRIFT_DOUBT * x);
    return Math.exp(BAND_DEVIATIONS * Math.min(deviation, 3));
  };

  return {
    shape: course === "rising" ? "decaying" : isSettling ? "settling" : "steady",
    course,
    jump,
    growth: {
      neededBytesPerDay: needed.slope / days,
      wasteBytesPerDay: (size.slope - needed.slope) / days,
      isGrowing: growth > 0.02,
    },
    factor: path.factor,
    spread,
    neededBytes: (x) => neededNow * neededShare(growth, x),
  };
}
