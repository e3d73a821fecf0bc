import { groupBy } from "../platform/model/grouping.ts";
import { mean } from "../platform/statistics.ts";

/** `x` is time in lengths of the history: −1 at its start, and 0 at its end. */
export interface Pair {
  x: number;
  y: number;
}

export interface Line {
  /** The value where the regressor is 0. */
  level: number;
  slope: number;
  slopeError: number;
  /** The sum of squared residuals. */
  squares: number;
  /** How many independent values the pairs are worth. */
  effectiveCount: number;
}

const BINS = 48;

export function meanY(pairs: readonly Pair[]): number {
  return mean(pairs.map(({ y }) => y)) ?? Number.NaN;
}

/** Means over equal stretches of time, so that a burst of measurements counts no more than a quiet spell. */
export function toBins(pairs: readonly Pair[]): Pair[] {
  const bins = groupBy(pairs, ({ x }) => Math.min(Math.floor((x + 1) * BINS + 1e-6), BINS - 1));
  return [...bins.values()].map((members) => ({
    x: mean(members.map(({ x }) => x)) ?? 0,
    y: meanY(members),
  }));
}

/** The pairs from `x` on, but at least `leastCount` of them. */
export function since(pairs: readonly Pair[], x: number, leastCount: number): Pair[] {
  return pairs.filter((pair, at) => pair.x >= x - 1e-9 || at >= pairs.length - leastCount);
}

/** Least squares of y on `regressor(x)`. Residuals that follow one another, as waves do, widen the error. */
export function fitLine(pairs: readonly Pair[], regressor = (x: number): number => x): Line {
  const xs = pairs.map(({ x }) => regressor(x));
  const [centreX, centreY] = [mean(xs) ?? 0, meanY(pairs)];
  let [spread, product] = [0, 0];
  for (const [at, { y }] of pairs.entries()) {
    const offset = (xs[at] as number) - centreX;
    spread += offset * offset;
    product += offset * (y - centreY);
  }
  const slope = spread > 0 ? product / spread : 0;
  const level = centreY - slope * centreX;
  const residuals = pairs.map(({ y }, at) => y - level - slope * (xs[at] as number));
  const squares = residuals.reduce((sum, residual) => sum + residual * residual, 0);
  const lagged = residuals.reduce((sum, residual, at) => sum + residual * (residuals[at - 1] ?? 0), 0);
  const autocorrelation = squares > 0 ? Math.min(Math.max(lagged / squares, 0), 0.8) : 0;
  const inflation = (1 + autocorrelation) / (1 - autocorrelation);
  const variance = (squares / Math.max(pairs.length - 2, 1)) * inflation;
  const slopeError = spread > 0 ? Math.sqrt(variance / spread) : 0;
  return { level, slope, slopeError, squares, effectiveCount: pairs.length / inflation };
}

/** A line that may bend. */
export interface Curve extends Line {
  /** How far along its slope the curve has come at `x`: 0 at 0. */
  progress(x: number): number;
  isDamped: boolean;
}

const DAMPINGS = [0.5, 1, 1.5, 2, 3, 4, 6, 9];
/** The likelihood ratio statistic that a bend must reach. */
const BEND_EVIDENCE = 8;
/** The needed size is not projected to fall under this share of today's. */
const LEAST_NEEDED_SHARE = 0.05;

/** The needed size at `x` over today's, if it changes by `growth` of today's in a length of the history. */
export function neededShare(growth: number, x: number): number {
  return Math.max(1 + growth * x, LEAST_NEEDED_SHARE);
}

/**
 * Fits the bloat factor. If the size and the needed size both move in straight lines, their ratio is
 * straight in x / (1 + growth · x). Where the data clearly bend more, the curve is also damped.
 */
export function fitCurve(pairs: readonly Pair[], growth: number): Curve {
  const fit = (damping: number): Curve => {
    const progress = (x: number): number => {
      const plain = x / neededShare(growth, x);
      return damping === 0 ? plain : (1 - Math.exp(-damping * Math.max(plain, -3))) / damping;
    };
    return { ...fitLine(pairs, progress), progress, isDamped: damping > 0 };
  };
  const plain = fit(0);
  const bent = DAMPINGS.map(fit).reduce((best, curve) => (curve.squares < best.squares ? curve : best));
  // A perfect fit leaves only rounding, which is no evidence.
  const floor = 1e-12 * plain.level ** 2;
  const evidence = bent.effectiveCount * Math.log((plain.squares + floor) / (bent.squares + floor));
  return evidence > BEND_EVIDENCE ? bent : plain;
}
