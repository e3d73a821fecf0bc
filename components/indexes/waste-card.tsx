import type { ReactNode } from "react";
import { formatCoverage } from "@/server/catalog/format/labels.ts";
import type { Forecast } from "@/server/forecast/model.ts";
import type { History } from "@/server/history/model.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatBytes } from "@/server/platform/format/quantities.ts";
import type { Thresholds } from "@/server/thresholds/model.ts";
import type { TimeSpan } from "../charts/axes.ts";
import { type Projected, projectedUntil, spreadOf } from "../charts/series.ts";
import { type Guides, TimeChart } from "../charts/time-chart.tsx";
import { Card } from "../ui/card.tsx";
import { Term } from "../ui/term.tsx";
import { ForecastWords } from "./forecast-words.tsx";
import { wasteReading } from "./waste.ts";

interface WasteCardProps {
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
  const points = projection.map(({ at, wastePercent, lowPercent, highPercent }) => ({
    atMs: Date.parse(at),
    value: wastePercent,
    low: lowPercent,
    high: highPercent,
  }));
  return projectedUntil(points, Math.round(toMs + aheadMs));
}

export function WasteCard({
  index,
  history,
  forecast,
  thresholds,
  guides,
  nowMs,
}: WasteCardProps): ReactNode {
  const { bloatPercent, bloatBytes } = thresholds;
  const points = history.points.map((point) => ({
    atMs: Date.parse(point.measuredAt),
    ...wasteReading(point),
    spread: spreadOf(point.summary, "wastePercent"),
    source: formatCoverage(point),
    startsSegment: point.startsSegment,
  }));
  const hasFuture = !index.droppedAt;
  const projection = hasFuture ? shownProjection(forecast, guides.span) : [];
  const toMs = Math.max(guides.span.toMs, projection.at(-1)?.atMs ?? 0);
  return (
    <Card
      title="Waste and forecast"
      description={
        <>
          What a rebuild would give back, as a share of the size.
          <Term name="waste" />
        </>
      }
    >
      {hasFuture && <ForecastWords forecast={forecast} nowMs={nowMs} />}
      {points.some(({ value }) => value !== null) && (
        <TimeChart
          {...{ ...guides, points, projection }}
          label="Waste"
          unit="percent"
          heightPx={230}
          span={{ ...guides.span, toMs }}
          reference={{
            value: bloatPercent,
            isLeft: true,
            label: `Threshold: ${bloatPercent}% and ${formatBytes(bloatBytes)}`,
          }}
        />
      )}
    </Card>
  );
}
