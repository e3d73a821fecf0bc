import type { Thresholds } from "../thresholds/model.ts";

/** Bloat is past the threshold when it reaches both the share and the amount, in an index that is not tiny. */
export interface BloatLimits {
  thresholdPercent: number;
  thresholdBytes: number;
  tinyBytes?: number;
}

export function limitsOf({ bloatPercent, bloatBytes, tinyBytes }: Thresholds): BloatLimits {
  return { thresholdPercent: bloatPercent, thresholdBytes: bloatBytes, tinyBytes };
}

/**
 * All the limits as one share of the size, for an index whose size after a rebuild is `neededBytes`.
 * The forecast's words and its chart both go by this, so that they cannot disagree.
 */
export function thresholdPercentFor(neededBytes: number, limits: BloatLimits): number {
  const { thresholdPercent, thresholdBytes, tinyBytes = 0 } = limits;
  const leastSizeBytes = Math.max(neededBytes + thresholdBytes, tinyBytes);
  return Math.max(thresholdPercent, 100 * (1 - neededBytes / leastSizeBytes));
}

/**
 * What an index's bloat does over time, as a share of its size. The API's fields call that share waste.
 * `steady`: it stays where it is. `settling`: it has risen and levels off. `decaying`: it keeps rising.
 */
export type ForecastShape = "steady" | "settling" | "decaying" | "unknown";

/** The expected bloat at one time, and a band that is meant to hold nine measurements of ten. */
export interface ForecastPoint {
  at: string;
  wastePercent: number;
  lowPercent: number;
  highPercent: number;
  /** The bloat that passes the threshold then. For a small index it is above the share that is set. */
  thresholdPercent: number;
}

/** How long the next rebuild will last, judged by the earlier ones. */
export interface RebuildOutlook {
  earlierRebuilds: number;
  /** The usual time from a rebuild until the bloat was back. Null if it has not been seen to come back. */
  lastsMs: number | null;
  /** Where `lastsMs` is null: how long a rebuild has been seen to hold. */
  lastsAtLeastMs: number | null;
  /** False advises against a rebuild. Null when history does not tell. */
  willLast: boolean | null;
  summary: string;
}

export interface ForecastCrossing {
  at: string;
  earliest: string;
  /** Null when the low side of the band does not cross within the projection. */
  latest: string | null;
}

/** Tells growth from bloat: the two rates add up to the rate at which the size changes. */
export interface ForecastGrowth {
  neededBytesPerDay: number;
  wasteBytesPerDay: number;
  /** The size that a rebuild would leave is rising, beyond noise. */
  isGrowing: boolean;
}

export interface Forecast {
  shape: ForecastShape;
  /** One or two plain sentences. For `unknown`, what is missing. */
  summary: string;
  /** The history that the forecast rests on. */
  since: string | null;
  pointCount: number;
  thresholdPercent: number;
  /** The level at which a steady or settling index stays. */
  plateauPercent: number | null;
  /** When the projection passes its threshold. Null if it does not, already has, or only hovers around it. */
  crossing: ForecastCrossing | null;
  /** Whether the newest measurement is past both thresholds. */
  isAboveThreshold: boolean | null;
  growth: ForecastGrowth | null;
  /** From the newest measurement on. Empty for `unknown`. */
  projection: ForecastPoint[];
  rebuild: RebuildOutlook;
}
