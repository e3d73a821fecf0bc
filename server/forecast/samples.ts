import type { Measurement } from "../catalog/model/figures.ts";
import { methodOf } from "../history/model.ts";
import { median } from "../platform/statistics.ts";

export type ForecastMeasurement = Pick<
  Measurement,
  "measuredAt" | "source" | "sizeBytes" | "rebuiltBytes" | "rebuiltMarginBytes" | "deadRowBytes"
>;

/** A measurement that says what a rebuild would give back. */
export interface Sample {
  atMs: number;
  sizeBytes: number;
  neededBytes: number;
  marginBytes: number;
  isEstimate: boolean;
  /** Samples compare only within one method. */
  method: string;
}

export interface Thresholds {
  thresholdPercent: number;
  thresholdBytes: number;
}

const DEFAULT_STEP_MS = 3_600_000;
const MAX_IDLE_SAMPLES = 100;

function isPositive(bytes: number | null): bytes is number {
  return bytes !== null && Number.isFinite(bytes) && bytes > 0;
}

/** Oldest first, and the last one for each instant. */
export function toSamples(points: readonly ForecastMeasurement[]): Sample[] {
  const samples: Sample[] = [];
  for (const point of points) {
    const { measuredAt, source, sizeBytes, rebuiltBytes, rebuiltMarginBytes } = point;
    const atMs = Date.parse(measuredAt);
    if (Number.isNaN(atMs) || !isPositive(sizeBytes) || !isPositive(rebuiltBytes)) continue;
    samples.push({
      atMs,
      sizeBytes,
      neededBytes: rebuiltBytes,
      marginBytes: isPositive(rebuiltMarginBytes) ? rebuiltMarginBytes : 0,
      isEstimate: source === "estimate",
      method: methodOf(point),
    });
  }
  return samples.sort((a, b) => a.atMs - b.atMs).filter(({ atMs }, at) => atMs !== samples[at + 1]?.atMs);
}

/** Repeats the last sample at the usual pace, up to the time when the index was found unchanged. */
export function withIdleStretch(samples: readonly Sample[], unchangedAtMs: number): Sample[] {
  const last = samples.at(-1);
  if (last === undefined || !(unchangedAtMs > last.atMs)) return [...samples];
  const stepsMs = samples.slice(1).map(({ atMs }, at) => atMs - (samples[at] as Sample).atMs);
  const idleMs = unchangedAtMs - last.atMs;
  const steps = Math.floor(idleMs / (median(stepsMs) ?? DEFAULT_STEP_MS));
  const count = Math.min(Math.max(steps, 1), MAX_IDLE_SAMPLES);
  const repeats = Array.from({ length: count }, (_, at) => ({
    ...last,
    atMs: last.atMs + (idleMs * (at + 1)) / count,
  }));
  return [...samples, ...repeats];
}

/** Size over needed size, at least 1. Unlike waste, it has no ceiling to bend a steady rise. */
export function bloatFactor({ sizeBytes, neededBytes }: Sample): number {
  return Math.max(1, sizeBytes / neededBytes);
}

export function wastePercentOf(factor: number): number {
  return 100 * (1 - 1 / Math.max(1, factor));
}

export function passes(factor: number, neededBytes: number, thresholds: Thresholds): boolean {
  // The allowance keeps rounding from putting a value that equals a threshold under it.
  const raised = factor * (1 + 1e-12);
  return (
    wastePercentOf(raised) >= thresholds.thresholdPercent &&
    (raised - 1) * neededBytes >= thresholds.thresholdBytes
  );
}
