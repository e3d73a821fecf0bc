import type { Measurement } from "../catalog/model/figures.ts";
import { methodOf } from "../history/model.ts";
import { median } from "../platform/statistics.ts";
import { type BloatLimits, thresholdPercentFor } from "./model.ts";

export type ForecastMeasurement = Pick<
  Measurement,
  "measuredAt" | "source" | "sizeBytes" | "rebuiltBytes" | "rebuiltMarginBytes" | "deadRowBytes"
>;

/** A measurement that predicts the size after a rebuild. */
export interface Sample {
  atMs: number;
  sizeBytes: number;
  neededBytes: number;
  marginBytes: number;
  isEstimate: boolean;
  /** Samples compare only within one method. */
  method: string;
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

/** Size over needed size, at least 1. Unlike a percentage, it has no ceiling to bend a steady rise. */
export function bloatFactor({ sizeBytes, neededBytes }: Sample): number {
  return Math.max(1, sizeBytes / neededBytes);
}

export function bloatPercentOf(factor: number): number {
  return 100 * (1 - 1 / Math.max(1, factor));
}

export function passes(factor: number, neededBytes: number, limits: BloatLimits): boolean {
  // The nudge keeps rounding from putting a value that equals a threshold under it.
  return bloatPercentOf(factor * (1 + 1e-12)) >= thresholdPercentFor(neededBytes, limits);
}

/** A one-off change in the bloat factor, between two positions in the samples. */
export interface Jump {
  from: number;
  to: number;
  /** The factor after, over the factor before. */
  ratio: number;
  /** Rows went or came. Otherwise the file grew, as when all leaves split at once. */
  isChangeOfRows: boolean;
}

/** In the logarithm of the factor: about 10%. */
const LEAST_JUMP = 0.1;
/** A change that has a rival of this share is a tooth of a saw, or part of a trend. */
const RIVAL_SHARE = 0.3;

function logFactors(samples: readonly Sample[]): number[] {
  return samples.map((sample) => Math.log(bloatFactor(sample)));
}

/** Drops lone samples that lie far from both neighbours, such as one taken in the middle of a reload. */
export function withoutSpikes(samples: readonly Sample[]): Sample[] {
  const logs = logFactors(samples);
  const moves = logs.slice(1).map((log, at) => Math.abs(log - (logs[at] as number)));
  const usual = moves.sort((a, b) => a - b)[Math.floor(0.7 * (moves.length - 1))] ?? 0;
  const limit = Math.max(LEAST_JUMP, 6 * usual);
  return samples.filter((_, at) => {
    const [before, log, after] = [logs[at - 1], logs[at] as number, logs[at + 1]];
    if (before === undefined || after === undefined) return true;
    const departure = Math.max(log - Math.max(before, after), Math.min(before, after) - log);
    return departure < Math.max(limit, 3 * Math.abs(after - before));
  });
}

function jumpOfWidth(samples: readonly Sample[], logs: readonly number[], width: number): Jump | null {
  const moves = logs.slice(width).map((log, from) => log - (logs[from] as number));
  const from = moves.reduce((best, move, at) => (Math.abs(move) > Math.abs(moves[best] ?? 0) ? at : best), 0);
  const move = moves[from] ?? 0;
  const others = moves.map((_, at) => at).filter((at) => Math.abs(at - from) >= width);
  if (Math.abs(move) < LEAST_JUMP || others.length < 2) return null;
  const lengthMs = (at: number): number =>
    (samples[at + width] as Sample).atMs - (samples[at] as Sample).atMs;
  // What the usual pace explains is no jump: think of a gap in the measurements.
  const pace = median(others.map((at) => (moves[at] as number) / lengthMs(at))) ?? 0;
  const rival = Math.max(...others.map((at) => (moves[at] as number) / move), (pace * lengthMs(from)) / move);
  if (rival > RIVAL_SHARE) return null;
  const rowChange = Math.log(
    (samples[from] as Sample).neededBytes / (samples[from + width] as Sample).neededBytes,
  );
  return { from, to: from + width, ratio: Math.exp(move), isChangeOfRows: rowChange / move > 0.5 };
}

/** The one change that dwarfs all others, if there is one. It may take a few measurements to complete. */
export function findJump(samples: readonly Sample[]): Jump | null {
  const logs = logFactors(samples);
  const widest = Math.min(Math.max(3, samples.length / 12), samples.length / 4);
  let found: Jump | null = null;
  for (let width = 1; width <= widest; width = Math.ceil(width * 1.5)) {
    const jump = jumpOfWidth(samples, logs, width);
    const size = ({ ratio }: Jump): number => Math.abs(Math.log(ratio));
    if (jump !== null && (found === null || size(jump) > 1.1 * size(found))) found = jump;
  }
  return found;
}
