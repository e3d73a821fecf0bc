import { formatCounted, formatPercent } from "../platform/format/quantities.ts";
import { formatSpan, formatSpanBeside } from "../platform/format/times.ts";
import {
  type BloatLimits,
  type Forecast,
  type ForecastCrossing,
  type ForecastPoint,
  thresholdPercentFor,
} from "./model.ts";
import { rebuildOutlook } from "./rebuilds.ts";
import {
  bloatFactor,
  bloatPercentOf,
  type ForecastMeasurement,
  passes,
  type Sample,
  toSamples,
  withIdleStretch,
  withoutSpikes,
} from "./samples.ts";
import { findTrend, HORIZON, type Trend } from "./trend.ts";

export interface ForecastInput extends BloatLimits {
  /** Oldest first, from before and after any rebuilds. */
  points: readonly ForecastMeasurement[];
  rebuiltAt: readonly string[];
  /** A later run found no sign of change up to this time. */
  unchangedAt: string | null;
}

const LEAST_POINTS = 8;
const PROJECTION_STEPS = 36;

type Clock = (x: number) => string;

function project(trend: Trend, limits: BloatLimits, clock: Clock): ForecastPoint[] {
  return Array.from({ length: PROJECTION_STEPS + 1 }, (_, step) => {
    const x = (HORIZON * step) / PROJECTION_STEPS;
    const [factor, spread] = [trend.factor(x), trend.spread(x)];
    return {
      at: clock(x),
      wastePercent: bloatPercentOf(factor),
      lowPercent: bloatPercentOf(factor / spread),
      highPercent: bloatPercentOf(factor * spread),
      thresholdPercent: thresholdPercentFor(trend.neededBytes(x), limits),
    };
  });
}

/** When the forecast, or an edge of its band, first meets the threshold. Both run straight between points, as drawn. */
function firstPast(
  projection: ForecastPoint[],
  line: "wastePercent" | "lowPercent" | "highPercent",
): string | null {
  const excess = (point: ForecastPoint): number => point[line] - point.thresholdPercent;
  const position = projection.findIndex((point) => excess(point) >= 0);
  const [before, past] = [projection[position - 1], projection[position]];
  if (!past || !before) return past?.at ?? null;
  const share = excess(before) / (excess(before) - excess(past));
  const beforeMs = Date.parse(before.at);
  return new Date(beforeMs + Math.round(share * (Date.parse(past.at) - beforeMs))).toISOString();
}

function findCrossing(trend: Trend, projection: ForecastPoint[]): ForecastCrossing | null {
  const at = firstPast(projection, "wastePercent");
  // A level index that hovers at the threshold has no time of crossing, and neither have waves.
  const isHovering = at === projection[0]?.at && trend.shape !== "decaying";
  if (at === null || trend.course === "waves" || isHovering) return null;
  return {
    at,
    earliest: firstPast(projection, "highPercent") ?? at,
    latest: firstPast(projection, "lowPercent"),
  };
}

function describeShortage(count: number, hasOtherMethod: boolean, wasRebuilt: boolean): string {
  const rebuilt = wasRebuilt ? " since the last rebuild" : "";
  const stretch = hasOtherMethod ? " since the way of measuring changed" : rebuilt;
  const need =
    count < LEAST_POINTS
      ? `a forecast needs ${LEAST_POINTS}`
      : "they are too bunched in time to show a trend";
  return `Not enough history: ${formatCounted(count, "measurement")}${stretch}, and ${need}.`;
}

/** What the bloat of one index will do, and how long a rebuild would last. docs/methods/forecast.md has the method. */
export function forecastIndex(input: ForecastInput): Forecast {
  const { points, thresholdPercent, thresholdBytes, tinyBytes } = input;
  const thresholds = { thresholdPercent, thresholdBytes, tinyBytes };
  const rebuildsMs = [...new Set(input.rebuiltAt.map(Date.parse))]
    .filter(Number.isFinite)
    .sort((a, b) => a - b);
  const all = toSamples(points);
  const cycle = all.filter(({ atMs }) => atMs >= (rebuildsMs.at(-1) ?? atMs));
  const newest = cycle.at(-1);
  const measured = cycle.slice(cycle.findLastIndex(({ method }) => method !== newest?.method) + 1);

  // `unchangedAt` refers to the newest measurement, which is no sample if it had only the size.
  const isNewest = points.every(({ measuredAt }) => !(Date.parse(measuredAt) > (newest?.atMs ?? 0)));
  const samples = withIdleStretch(measured, isNewest ? Date.parse(input.unchangedAt ?? "") : Number.NaN);
  const trend = samples.length < LEAST_POINTS ? null : findTrend(withoutSpikes(samples));

  const isLevel = trend !== null && trend.shape !== "decaying";
  const known = {
    since: measured[0] === undefined ? null : new Date(measured[0].atMs).toISOString(),
    pointCount: measured.length,
    thresholdPercent,
    isAboveThreshold:
      newest === undefined ? null : passes(bloatFactor(newest), newest.neededBytes, thresholds),
    rebuild: rebuildOutlook([...all, ...samples.slice(measured.length)], rebuildsMs, isLevel, thresholds),
  };
  if (trend === null || newest === undefined) {
    const isSizeOnly = points.length > 0 && all.length === 0;
    const summary = isSizeOnly
      ? "Not enough history: no measurement says how large the index would be after a rebuild."
      : describeShortage(measured.length, measured.length < cycle.length, rebuildsMs.length > 0);
    return {
      shape: "unknown",
      summary,
      ...known,
      plateauPercent: null,
      crossing: null,
      growth: null,
      projection: [],
    };
  }

  const nowMs = Math.round((samples.at(-1) as Sample).atMs);
  const historyMs = nowMs - (samples[0] as Sample).atMs;
  const clock: Clock = (x) => new Date(nowMs + Math.round(x * historyMs)).toISOString();
  const projection = project(trend, thresholds, clock);
  const figures = {
    ...known,
    projection,
    plateauPercent: isLevel
      ? bloatPercentOf(trend.factor(trend.shape === "steady" && trend.course !== "waves" ? 0 : HORIZON))
      : null,
    crossing: known.isAboveThreshold ? null : findCrossing(trend, projection),
  };
  const times = { nowMs, historyMs, horizonMs: HORIZON * historyMs };
  return {
    shape: trend.shape,
    summary: summarize(trend, figures, times, newest.isEstimate),
    ...figures,
    growth: trend.growth,
  };
}

type Figures = Pick<Forecast, "plateauPercent" | "crossing" | "isAboveThreshold" | "projection">;

interface Times {
  nowMs: number;
  historyMs: number;
  horizonMs: number;
}

function describeCourse(trend: Trend, { plateauPercent }: Figures, { historyMs }: Times): string {
  const now = formatPercent(bloatPercentOf(trend.factor(0)), 0);
  const plateau = formatPercent(plateauPercent, 0);
  if (trend.course === "rising") return `Bloat is at about ${now} and keeps rising`;
  if (trend.course === "falling")
    return `Bloat is falling from about ${now} towards ${plateau} as the space is used again`;
  if (trend.course === "waves")
    return `Bloat moves with the page splits of a growing index, and should stay around ${plateau}`;
  if (trend.shape === "settling") {
    return `Bloat has risen and ${trend.course === "levelled" ? "has levelled" : "is levelling"} off at about ${plateau}`;
  }
  if (trend.jump !== null) {
    return `Bloat ${trend.jump.ratio > 1 ? "jumped" : "dropped"} once, to about ${now}, and shows no trend apart from that`;
  }
  if (trend.course === "levelling") return `Bloat is at about ${now}, and drifts only slowly`;
  return `Bloat has stayed at about ${now} for ${formatSpan(historyMs)}`;
}

/** The bounds are rounded outwards, so that they hold all that the band does. */
function describeCrossing({ at, earliest, latest }: ForecastCrossing, nowMs: number): string {
  const inMs = Date.parse(at) - nowMs;
  if (inMs === 0) return "It is at the threshold.";
  const bound = (time: string, round: (value: number) => number): string =>
    Date.parse(time) === nowMs ? "now" : formatSpanBeside(inMs, Date.parse(time) - nowMs, round);
  const soonest = bound(earliest, Math.floor);
  const range =
    latest === null ? `${soonest} at the earliest` : `between ${soonest} and ${bound(latest, Math.ceil)}`;
  const isSharp = latest !== null && bound(earliest, Math.round) === bound(latest, Math.round);
  return `It should pass the threshold in about ${formatSpan(inMs, Math.round)}${isSharp ? "" : ` (${range})`}.`;
}

function describeOutlook(trend: Trend, figures: Figures, times: Times): string | null {
  const { crossing, isAboveThreshold, projection } = figures;
  if (isAboveThreshold) return "It is already past the threshold.";
  if (crossing !== null) return describeCrossing(crossing, times.nowMs);
  if (firstPast(projection, "wastePercent") !== null)
    return "It is near the threshold, and may pass it from time to time.";
  if (trend.shape === "decaying") {
    const horizon = formatSpan(times.horizonMs);
    const earliest = firstPast(projection, "highPercent");
    if (earliest === null) return `It should not pass the threshold within ${horizon}.`;
    const inMs = Date.parse(earliest) - times.nowMs;
    const soonest = inMs === 0 ? "at any time" : `in as little as ${formatSpan(inMs)}`;
    return `It will probably stay under the threshold for ${horizon}, but could pass it ${soonest}.`;
  }
  return trend.growth.isGrowing ? "The index grows because its data does." : null;
}

function summarize(trend: Trend, figures: Figures, times: Times, isEstimate: boolean): string {
  const course = `${describeCourse(trend, figures, times)}${isEstimate ? ", going by catalog estimates" : ""}.`;
  const outlook = describeOutlook(trend, figures, times);
  return outlook === null ? course : `${course} ${outlook}`;
}
