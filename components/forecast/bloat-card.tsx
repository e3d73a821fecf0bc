import type { ReactNode } from "react";
import type { TimeSpan } from "@/components/charts/axes.ts";
import { type Projected, projectedUntil, seriesOf } from "@/components/charts/series.ts";
import { type Guides, TimeChart } from "@/components/charts/time-chart.tsx";
import { NO_MEASUREMENTS } from "@/components/history/history-parts.tsx";
import { bloatReading } from "@/components/indexes/bloat.ts";
import { Card, CardBody, CardEmpty } from "@/components/ui/card.tsx";
import { Instant } from "@/components/ui/time.tsx";
import {
  type Forecast,
  type ForecastCrossing,
  type ForecastGrowth,
  type ForecastShape,
  limitsOf,
  thresholdPercentFor,
} from "@/server/forecast/model.ts";
import type { History } from "@/server/history/model.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatBytes, formatPercent, withUnbrokenSizes } from "@/server/platform/format/quantities.ts";
import { DAY_MS, HOUR_MS } from "@/server/platform/model/time.ts";
import type { Thresholds } from "@/server/thresholds/model.ts";
import { ForecastSummary } from "./forecast-summary.tsx";

const SHAPES: Record<ForecastShape, string> = {
  steady: "Steady.",
  settling: "Settling.",
  decaying: "Decaying.",
  unknown: "No forecast yet.",
};

const PERIODS = [
  { name: "a day", ms: DAY_MS },
  { name: "an hour", ms: HOUR_MS },
];
const MINUTE = { name: "a minute", ms: 60_000 };

/** By a period that the history covers: minutes of it say nothing of a day. */
function describeGrowth(growth: ForecastGrowth, historyMs: number): string {
  const period = PERIODS.find(({ ms }) => historyMs >= ms) ?? MINUTE;
  const rate = (bytesPerDay: number): string => {
    const bytes = (bytesPerDay * period.ms) / DAY_MS;
    return Math.abs(bytes) < 1
      ? "is not changing"
      : `${bytes > 0 ? "grows" : "shrinks"} by ${formatBytes(Math.abs(bytes))} ${period.name}`;
  };
  const needed =
    growth.isGrowing || growth.neededBytesPerDay < 0
      ? rate(growth.neededBytesPerDay)
      : "shows no clear growth";
  return withUnbrokenSizes(`Its size after rebuild ${needed}. Bloat ${rate(growth.wasteBytesPerDay)}.`);
}

function Crossing({ crossing: { at, earliest, latest } }: { crossing: ForecastCrossing }): ReactNode {
  return (
    <>
      Around <Instant at={at} />. The earliest is <Instant at={earliest} />,{" "}
      {latest ? (
        <>
          and the latest is <Instant at={latest} />.
        </>
      ) : (
        "and it may not happen within the forecast."
      )}
    </>
  );
}

function ForecastWords({ forecast, nowMs }: { forecast: Forecast; nowMs: number }): ReactNode {
  const { shape, crossing, growth, since, rebuild } = forecast;
  const answers: [string, ReactNode][] = [
    ["Passes the threshold", crossing && <Crossing key="crossing" crossing={crossing} />],
    ["Is it growth or bloat?", growth && since && describeGrowth(growth, nowMs - Date.parse(since))],
    ["Would a rebuild last?", (shape !== "unknown" || rebuild.earlierRebuilds > 0) && rebuild.summary],
  ];
  const given = answers.filter(([, answer]) => answer);
  return (
    <CardBody>
      <p className="text-pretty">
        <span className="font-semibold">{SHAPES[shape]}</span> <ForecastSummary {...{ forecast, nowMs }} />
      </p>
      {given.length > 0 && (
        <dl className="grid gap-x-8 gap-y-3 text-sm md:auto-cols-fr md:grid-flow-col">
          {given.map(([question, answer]) => (
            <div key={question}>
              <dt className="text-muted text-xs">{question}</dt>
              <dd className="mt-0.5">{answer}</dd>
            </div>
          ))}
        </dl>
      )}
    </CardBody>
  );
}

interface BloatCardProps {
  index: WatchedIndex;
  history: History;
  forecast: Forecast;
  thresholds: Thresholds;
  guides: Guides;
  nowMs: number;
}

/** Half the range's length ahead, or up to three lengths to take in the crossing. */
function shownProjection({ projection, crossing }: Forecast, { fromMs, toMs }: TimeSpan): Projected[] {
  const lengthMs = toMs - fromMs;
  const crossesInMs = crossing ? Date.parse(crossing.latest ?? crossing.at) - toMs : 0;
  const aheadMs = Math.min(3 * lengthMs, Math.max(lengthMs / 2, 1.15 * crossesInMs));
  const points = projection.map(({ at, wastePercent, lowPercent, highPercent, thresholdPercent }) => ({
    atMs: Date.parse(at),
    value: wastePercent,
    low: lowPercent,
    high: highPercent,
    threshold: thresholdPercent,
  }));
  return projectedUntil(points, Math.round(toMs + aheadMs));
}

/** Why the drawn threshold can lie above the percentage that is set. */
function describeThreshold(
  thresholds: Thresholds,
  { latest }: WatchedIndex,
  drawn: { value: number }[],
): string {
  const { bloatPercent, bloatBytes, tinyBytes } = thresholds;
  const tiny = tinyBytes > bloatBytes ? `, in an index of ${formatBytes(tinyBytes)} or more` : "";
  const rule = `To pass the threshold, bloat must reach both ${bloatPercent}% and ${formatBytes(bloatBytes)}${tiny}.`;
  const percent = latest?.rebuiltBytes ? thresholdPercentFor(latest.rebuiltBytes, limitsOf(thresholds)) : 0;
  if (percent > bloatPercent)
    return `${rule} This index has little data, so that comes to ${formatPercent(percent, percent > 99 ? 1 : 0)} of its size.`;
  return drawn.some(({ value }) => value > bloatPercent)
    ? `${rule} The line is above ${bloatPercent}% where the index has so little data that ${bloatPercent}% is not enough.`
    : rule;
}

export function BloatCard({
  index,
  history,
  forecast,
  thresholds,
  guides,
  nowMs,
}: BloatCardProps): ReactNode {
  const points = seriesOf(history.points, bloatReading, "wastePercent");
  const hasFuture = !index.droppedAt;
  const projection = hasFuture ? shownProjection(forecast, guides.span) : [];
  const threshold = [
    ...history.points.flatMap(({ measuredAt, rebuiltBytes }) =>
      rebuiltBytes
        ? { atMs: Date.parse(measuredAt), value: thresholdPercentFor(rebuiltBytes, limitsOf(thresholds)) }
        : [],
    ),
    ...projection.map(({ atMs, threshold }) => ({ atMs, value: threshold })),
  ];
  const toMs = Math.max(guides.span.toMs, projection.at(-1)?.atMs ?? 0);
  return (
    <Card
      title="Bloat and forecast"
      description="Bloat as a share of the index's size."
      term="bloat"
      footer={describeThreshold(thresholds, index, threshold)}
    >
      {hasFuture && <ForecastWords forecast={forecast} nowMs={nowMs} />}
      {points.some(({ value }) => value !== null) ? (
        <TimeChart
          {...{ ...guides, points, projection, threshold }}
          label="Bloat"
          unit="percent"
          heightPx={230}
          span={{ ...guides.span, toMs }}
        />
      ) : (
        <CardEmpty>{NO_MEASUREMENTS}</CardEmpty>
      )}
    </Card>
  );
}
