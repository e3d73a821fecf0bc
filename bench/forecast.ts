import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { type ForecastInput, forecastIndex } from "../server/forecast/forecast.ts";
import type { Forecast, ForecastPoint, ForecastShape, RebuildOutlook } from "../server/forecast/model.ts";
import { markdownTable } from "../server/platform/format/markup.ts";
import { PACKAGE_ROOT } from "../server/platform/package.ts";
import { mean, median } from "../server/platform/statistics.ts";
import type { Benchmark } from "./benchmark.ts";

/** One index under one workload, measured before the first step and after each. */
export interface Recording {
  workload: string;
  seed: number;
  description: string;
  /** "index only" leaves the table alone, so dead entries count as needed until VACUUM, as with pgstattuple. */
  method: "exact" | "sampled" | "index only";
  rebuildSteps: number[];
  sizePages: number[];
  rebuiltPages: number[];
  marginPages: number[];
}

export function recordingsPath(set: string): string {
  return join(PACKAGE_ROOT, "test/forecast", `${set}.json`);
}

export async function readRecordings(set: string): Promise<Recording[]> {
  return JSON.parse(await readFile(recordingsPath(set), "utf8"));
}

const TRUE_RISE = 1.05;

/** The shape of a whole history, from the mean of size over rebuilt size in each fifth. It shares nothing with the forecast. */
export function trueShape({ sizePages, rebuiltPages }: Recording): ForecastShape {
  const factors = sizePages.map((size, step) => Math.max(1, size / (rebuiltPages[step] as number)));
  const fifth = (at: number): number =>
    mean(factors.slice((at * factors.length) / 5, ((at + 1) * factors.length) / 5)) as number;
  if (fifth(4) > TRUE_RISE * Math.max(fifth(0), fifth(1), fifth(2))) return "decaying";
  const start = mean(factors.slice(0, 3)) as number;
  return (fifth(2) + fifth(3) + fifth(4)) / 3 > TRUE_RISE ** 2 * start ? "settling" : "steady";
}

const START_MS = Date.parse("2026-01-01T00:00:00Z");
export const HOUR_MS = 3_600_000;
const PAGE_BYTES = 8192;
/** Several, so that each history that rises crosses a few. */
const CROSSING_PERCENTS = [20, 30, 40, 50, 60, 70, 80];

/** What Leafwatch would know after `lastStep`. The recorded indexes are small, so no amount is asked of them. */
export function inputUpTo(recording: Recording, lastStep: number, stepMs = HOUR_MS): ForecastInput {
  const time = (step: number): string => new Date(START_MS + step * stepMs).toISOString();
  return {
    points: recording.sizePages.slice(0, lastStep + 1).map((pages, step) => ({
      measuredAt: time(step),
      source: recording.method === "sampled" ? "sampled" : "exact",
      sizeBytes: pages * PAGE_BYTES,
      rebuiltBytes: (recording.rebuiltPages[step] as number) * PAGE_BYTES,
      rebuiltMarginBytes: (recording.marginPages[step] as number) * PAGE_BYTES,
      deadRowBytes: recording.method === "index only" ? null : 0,
    })),
    rebuiltAt: recording.rebuildSteps.filter((step) => step <= lastStep).map(time),
    unchangedAt: null,
    thresholdPercent: 40,
    thresholdBytes: 0,
  };
}

function wastePercents({ sizePages, rebuiltPages }: Recording): number[] {
  return sizePages.map((size, step) => Math.max(0, 100 - (100 * (rebuiltPages[step] as number)) / size));
}

function stepOf(time: string): number {
  return (Date.parse(time) - START_MS) / HOUR_MS;
}

function projectedAt(
  { projection }: Forecast,
  step: number,
  field: Exclude<keyof ForecastPoint, "at">,
): number {
  const after = projection.findIndex(({ at }) => stepOf(at) >= step);
  const [from, to] = [projection[after - 1], projection[after]];
  if (from === undefined || to === undefined) return Number.NaN;
  const share = (step - stepOf(from.at)) / (stepOf(to.at) - stepOf(from.at));
  return from[field] + share * (to[field] - from[field]);
}

/** Least squares through all values, kept between 0 and 100. */
function straightLine(values: number[]): (step: number) => number {
  const [middle, level] = [(values.length - 1) / 2, mean(values) as number];
  const product = mean(values.map((value, step) => (step - middle) * (value - level))) as number;
  const slope = product / (mean(values.map((_, step) => (step - middle) ** 2)) as number);
  return (step) => Math.min(Math.max(level + slope * (step - middle), 0), 100);
}

export interface Trial {
  recording: Recording;
  truth: ForecastShape;
  named: ForecastShape;
  /** Mean absolute errors over the second half, in points of waste. */
  errors: { forecast: number; noChange: number; straightLine: number };
  /** The share of the second half's measurements that lie in the band. */
  coverage: number;
  /** Thresholds first passed in the second half. The error is in steps, and null if no crossing was foretold. */
  crossings: { error: number | null; isInBand: boolean }[];
  /** Thresholds never passed, though the forecast's latest time for them fell in the second half. */
  falseCrossings: number;
}

/** Forecasts from the first half, and compares with the second. */
export function backTest(recording: Recording): Trial {
  const waste = wastePercents(recording);
  const half = Math.floor((waste.length - 1) / 2);
  const input = inputUpTo(recording, half);
  const forecast = forecastIndex(input);
  const overFuture = (score: (step: number, actual: number) => number): number =>
    mean(waste.slice(half + 1).map((actual, at) => score(half + 1 + at, actual))) as number;
  const error = (predict: (step: number) => number): number =>
    overFuture((step, actual) => Math.abs(predict(step) - actual));

  const crossings: Trial["crossings"] = [];
  let falseCrossings = 0;
  for (const thresholdPercent of CROSSING_PERCENTS) {
    const step = waste.findIndex((percent) => percent >= thresholdPercent);
    const { crossing } = forecastIndex({ ...input, thresholdPercent });
    const latest = crossing?.latest ? stepOf(crossing.latest) : Number.POSITIVE_INFINITY;
    if (step === -1 && latest < waste.length - 1) falseCrossings += 1;
    if (step <= half) continue;
    // It was passed at some time in the step before the measurement that shows it.
    const isInBand = crossing !== null && stepOf(crossing.earliest) <= step && latest >= step - 1;
    crossings.push({ error: crossing && Math.abs(stepOf(crossing.at) - step), isInBand });
  }
  return {
    recording,
    truth: trueShape(recording),
    named: forecast.shape,
    errors: {
      forecast: error((step) => projectedAt(forecast, step, "wastePercent")),
      noChange: error(() => waste[half] as number),
      straightLine: error(straightLine(waste.slice(0, half + 1))),
    },
    coverage: overFuture((step, actual) =>
      Number(
        actual >= projectedAt(forecast, step, "lowPercent") &&
          actual <= projectedAt(forecast, step, "highPercent"),
      ),
    ),
    crossings,
    falseCrossings,
  };
}

function summaryRow(name: string, trials: Trial[]): string[] {
  const average = (read: (trial: Trial) => number): number => mean(trials.map(read)) as number;
  return [
    name,
    `${trials.filter(({ truth, named }) => truth === named).length} of ${trials.length}`,
    average(({ errors }) => errors.forecast).toFixed(1),
    average(({ errors }) => errors.noChange).toFixed(1),
    average(({ errors }) => errors.straightLine).toFixed(1),
    `${(100 * average(({ coverage }) => coverage)).toFixed(0)}%`,
  ];
}

function report(title: string, trials: Trial[]): string {
  const groups = (read: (trial: Trial) => string): string[][] =>
    [...new Set(trials.map(read))].map((name) =>
      summaryRow(
        name,
        trials.filter((trial) => read(trial) === name),
      ),
    );
  const crossings = trials.flatMap((trial) => trial.crossings);
  const errors = crossings.flatMap(({ error }) => error ?? []);
  const misses = trials
    .filter(({ truth, named }) => truth !== named)
    .map(
      ({ recording, truth, named }) =>
        `- Called ${named}, but ${truth}: ${recording.workload}, seed ${recording.seed} (${recording.description})`,
    );
  return [
    `### ${title}`,
    markdownTable(
      ["Histories", "Right shape", "Forecast", "No change", "Straight line", "In the band"],
      [
        ...groups(({ recording }) => recording.workload),
        ...groups(({ truth }) => `all ${truth}`),
        summaryRow("**All**", trials),
      ],
    ),
    `Of ${crossings.length} crossings in the second half, ${errors.length} were foretold, with a median error of ` +
      `${median(errors)?.toFixed(1)} steps, and ${crossings.filter(({ isInBand }) => isInBand).length} fell in their band. ` +
      `Crossings that were due by the end and did not come: ${trials.reduce((sum, trial) => sum + trial.falseCrossings, 0)}.`,
    ...(misses.length > 0 ? [misses.join("\n")] : []),
  ].join("\n\n");
}

/** Low enough for every workload that wastes space to pass it between two rebuilds. */
const REBUILD_PERCENT = 15;

/** The outlook just before the last rebuild, and the steps that it then lasted: −1 if it held to the end. */
export function rebuildTest(
  recording: Recording,
  stepMs = HOUR_MS,
): { outlook: RebuildOutlook; steps: number } {
  const last = recording.rebuildSteps.at(-1) as number;
  const input = { ...inputUpTo(recording, last - 1, stepMs), thresholdPercent: REBUILD_PERCENT };
  const steps = wastePercents(recording)
    .slice(last)
    .findIndex((percent) => percent >= REBUILD_PERCENT);
  return { outlook: forecastIndex(input).rebuild, steps };
}

function reportRebuilds(recordings: Recording[]): string {
  const rows = recordings.map((recording) => {
    const { outlook, steps } = rebuildTest(recording);
    const { lastsMs, lastsAtLeastMs } = outlook;
    const foretold =
      lastsMs === null
        ? `at least ${(lastsAtLeastMs ?? Number.NaN) / HOUR_MS}`
        : (lastsMs / HOUR_MS).toFixed(1);
    return [
      `${recording.workload}, seed ${recording.seed}`,
      foretold,
      steps === -1 ? "held to the end" : String(steps),
    ];
  });
  return [
    `### Steps from the third rebuild until the waste is back at ${REBUILD_PERCENT}%`,
    markdownTable(["History", "Foretold", "Measured"], rows),
  ].join("\n\n");
}

export const forecast: Benchmark = async () =>
  [
    "The forecast sees the first half of each recorded history. Errors are the mean distance from the second " +
      "half's measurements, in points of waste.",
    report("Held-out histories", (await readRecordings("held-out")).map(backTest)),
    report("Histories used for tuning", (await readRecordings("tuning")).map(backTest)),
    reportRebuilds(await readRecordings("rebuilds")),
  ].join("\n\n");
