import { sum, sumOf } from "./model/sums.ts";

export interface Interval {
  low: number;
  high: number;
}

export interface RatioEstimate {
  ratio: number;
  /** The 95% confidence interval. Null from a single pair. */
  interval: Interval | null;
}

export function mean(values: readonly number[]): number | null {
  if (values.length === 0) return null;
  return sum(values) / values.length;
}

export function median(values: readonly number[]): number | null {
  const sorted = values.toSorted((a, b) => a - b);
  return mean(sorted.slice(Math.ceil(sorted.length / 2) - 1, Math.floor(sorted.length / 2) + 1));
}

/** Of a sample, so null for fewer than two values. */
export function standardDeviation(values: readonly number[]): number | null {
  const centre = mean(values);
  if (centre === null || values.length < 2) return null;
  const squares = sumOf(values, (value) => (value - centre) ** 2);
  return Math.sqrt(squares / (values.length - 1));
}

/** P(|T| < √df · tan(angle)), by the finite series that whole degrees of freedom allow. */
function centralProbability(angle: number, degreesOfFreedom: number): number {
  const isOdd = degreesOfFreedom % 2 === 1;
  const cosine = Math.cos(angle);
  let term = isOdd ? cosine : 1;
  let terms = 0;
  for (let power = isOdd ? 1 : 0; power <= degreesOfFreedom - 2; power += 2) {
    terms += term;
    term *= (cosine * cosine * (power + 1)) / (power + 2);
  }
  const series = Math.sin(angle) * terms;
  return isOdd ? (2 / Math.PI) * (angle + series) : series;
}

/** Beyond this the critical value changes by less than 0.0003. */
const MAX_DEGREES_OF_FREEDOM = 10_000;

/** The two-sided 95% critical value. Fractional degrees round down, which widens an interval. */
export function studentT95(degreesOfFreedom: number): number {
  if (!(degreesOfFreedom >= 1)) {
    throw new RangeError(`Student's t needs at least 1 degree of freedom, not ${degreesOfFreedom}.`);
  }
  const degrees = Math.min(Math.floor(degreesOfFreedom), MAX_DEGREES_OF_FREEDOM);
  let low = 0;
  let high = Math.PI / 2;
  while (high - low > 1e-13) {
    const middle = (low + high) / 2;
    if (centralProbability(middle, degrees) < 0.95) low = middle;
    else high = middle;
  }
  return Math.sqrt(degrees) * Math.tan(low);
}

const TRIMMED_SHARE = 0.2;

/** The mean without the top and bottom fifths, and its 95% margin by Yuen's winsorized variance. */
function trimmedMean(values: readonly number[]): { centre: number; margin: number | null } | null {
  const cut = Math.floor(values.length * TRIMMED_SHARE);
  const kept = values.toSorted((a, b) => a - b).slice(cut, values.length - cut);
  const centre = mean(kept);
  if (centre === null) return null;
  const [lowest, highest] = [kept[0] as number, kept.at(-1) as number];
  const deviation = standardDeviation(values.map((value) => Math.min(Math.max(value, lowest), highest)));
  if (deviation === null) return { centre, margin: null };
  const standardError = deviation * Math.sqrt((values.length - 1) / (kept.length * (kept.length - 1)));
  return { centre, margin: studentT95(kept.length - 1) * standardError };
}

/**
 * Baseline time over candidate time, from runs that were made in pairs: a trimmed geometric mean of
 * the pairs' ratios. Drift that slows both sides of a pair cancels, and a stall that hits one side
 * is trimmed. Null without pairs.
 */
export function pairedRatio(baseline: readonly number[], candidate: readonly number[]): RatioEstimate | null {
  if (baseline.length !== candidate.length || ![...baseline, ...candidate].every((time) => time > 0)) {
    throw new RangeError("A paired ratio needs two positive times for each pair.");
  }
  const logRatio = trimmedMean(baseline.map((time, pair) => Math.log(time / (candidate[pair] as number))));
  if (logRatio === null) return null;
  const { centre, margin } = logRatio;
  const interval =
    margin === null ? null : { low: Math.exp(centre - margin), high: Math.exp(centre + margin) };
  return { ratio: Math.exp(centre), interval };
}

/** A ratio whose interval holds 1 shows nothing. */
export function judgeSpeedUp({ low, high }: Interval): "faster" | "slower" | "no-difference" {
  if (low > 1) return "faster";
  return high < 1 ? "slower" : "no-difference";
}
