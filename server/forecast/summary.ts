import { formatPercent } from "../platform/format/quantities.ts";
import { formatSpan } from "../platform/format/times.ts";
import type { Forecast } from "./model.ts";
import { wastePercentOf } from "./samples.ts";
import type { Trend } from "./trend.ts";

type Figures = Pick<Forecast, "plateauPercent" | "crossing" | "isAboveThreshold">;

export interface Times {
  nowMs: number;
  historyMs: number;
  horizonMs: number;
}

function describeCourse(trend: Trend, { plateauPercent }: Figures, { historyMs }: Times): string {
  const now = formatPercent(wastePercentOf(trend.factor(0)), 0);
  const plateau = formatPercent(plateauPercent, 0);
  if (trend.course === "rising") return `Waste is at about ${now} and keeps rising`;
  if (trend.course === "falling")
    return `Waste is falling from about ${now} towards ${plateau} as the space is used again`;
  if (trend.course === "waves")
    return `Waste moves with the page splits of a growing index, and should stay around ${plateau}`;
  if (trend.shape === "settling") {
    return `Waste has risen and ${trend.course === "levelled" ? "has levelled" : "is levelling"} off at about ${plateau}`;
  }
  if (trend.jump !== null) {
    return `Waste ${trend.jump.ratio > 1 ? "jumped" : "dropped"} once, to about ${now}, and shows no trend apart from that`;
  }
  if (trend.course === "levelling") return `Waste is at about ${now}, and drifts only slowly`;
  return `Waste has stayed at about ${now} for ${formatSpan(historyMs)}`;
}

function describeOutlook(trend: Trend, { crossing, isAboveThreshold }: Figures, times: Times): string | null {
  if (crossing !== null) {
    const [at, earliest, latest] = [crossing.at, crossing.earliest, crossing.latest].map((time) =>
      time === null ? null : formatSpan(Date.parse(time) - times.nowMs),
    );
    if (Date.parse(crossing.at) === times.nowMs) return "It is at the threshold.";
    const soonest = Date.parse(crossing.earliest) === times.nowMs ? "now" : earliest;
    const range = latest === null ? `${soonest} at the earliest` : `between ${soonest} and ${latest}`;
    return `It should pass the threshold in about ${at}${earliest === latest ? "" : ` (${range})`}.`;
  }
  if (trend.shape === "decaying") {
    return isAboveThreshold
      ? "It is already past the threshold."
      : `It should not pass the threshold within ${formatSpan(times.horizonMs)}.`;
  }
  return trend.growth.isGrowing ? "The index grows because its data does." : null;
}

export function summarize(trend: Trend, figures: Figures, times: Times, isEstimate: boolean): string {
  const course = `${describeCourse(trend, figures, times)}${isEstimate ? ", going by catalog estimates" : ""}.`;
  const outlook = describeOutlook(trend, figures, times);
  return outlook === null ? course : `${course} ${outlook}`;
}
