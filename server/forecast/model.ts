/**
 * What an index's waste does over time. Waste is what a rebuild gives back, as a share of the size.
 * `steady`: it stays where it is. `settling`: it has risen and levels off. `decaying`: it keeps rising.
 */
export type ForecastShape = "steady" | "settling" | "decaying" | "unknown";

/** The expected waste at one time, and a band that is meant to hold nine measurements of ten. */
export interface ForecastPoint {
  at: string;
  wastePercent: number;
  lowPercent: number;
  highPercent: number;
}

/** How long the next rebuild will last, judged by the earlier ones. */
export interface RebuildOutlook {
  earlierRebuilds: number;
  /** The usual time from a rebuild until the waste was back. Null if it has not been seen to come back. */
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
  /** When waste passes both thresholds. Null if it does not, or already has. */
  crossing: ForecastCrossing | null;
  /** Whether the newest measurement is past both thresholds. */
  isAboveThreshold: boolean | null;
  growth: ForecastGrowth | null;
  /** From the newest measurement on. Empty for `unknown`. */
  projection: ForecastPoint[];
  rebuild: RebuildOutlook;
}
