import type { ReactNode } from "react";
import type { Forecast, ForecastCrossing, ForecastGrowth, ForecastShape } from "@/server/forecast/model.ts";
import { formatBytes, withUnbrokenSizes } from "@/server/platform/format/quantities.ts";
import { DAY_MS, HOUR_MS } from "@/server/platform/model/time.ts";
import { CardBody } from "../ui/card.tsx";
import { Instant } from "../ui/time.tsx";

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
      ? "holds still"
      : `${bytes > 0 ? "grows" : "shrinks"} by ${formatBytes(Math.abs(bytes))} ${period.name}`;
  };
  const needed =
    growth.isGrowing || growth.neededBytesPerDay < 0
      ? rate(growth.neededBytesPerDay)
      : "shows no clear growth";
  return withUnbrokenSizes(
    `The space that its data needs ${needed}. The waste ${rate(growth.wasteBytesPerDay)}.`,
  );
}

function Crossing({ crossing: { at, earliest, latest } }: { crossing: ForecastCrossing }): ReactNode {
  return (
    <>
      Around <Instant at={at} />. Not before <Instant at={earliest} />,{" "}
      {latest ? (
        <>
          and by <Instant at={latest} />.
        </>
      ) : (
        "and perhaps not within the forecast."
      )}
    </>
  );
}

export function ForecastWords({ forecast, nowMs }: { forecast: Forecast; nowMs: number }): ReactNode {
  const { shape, summary, crossing, growth, since, rebuild } = forecast;
  const answers: [string, ReactNode][] = [
    ["Passes the threshold", crossing && <Crossing key="crossing" crossing={crossing} />],
    ["Growth or bloat", growth && since && describeGrowth(growth, nowMs - Date.parse(since))],
    ["Would a rebuild last?", (shape !== "unknown" || rebuild.earlierRebuilds > 0) && rebuild.summary],
  ];
  const given = answers.filter(([, answer]) => answer);
  return (
    <CardBody>
      <p className="text-pretty">
        <span className="font-semibold">{SHAPES[shape]}</span> {summary}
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
