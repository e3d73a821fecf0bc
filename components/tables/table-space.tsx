import type { ReactNode } from "react";
import { formatSource, rebuildEffect } from "@/server/catalog/format.ts";
import type { TableHistory } from "@/server/history/model.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import type { TableDetails, TableMeasurement } from "@/server/tables/model.ts";
import { spreadOf } from "../charts/series.ts";
import { TimeChart } from "../charts/time-chart.tsx";
import { historyQueryFor, type TimeRange } from "../charts/time-range.ts";
import { TimeRangePicker } from "../charts/time-range-picker.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { NO_MEASUREMENTS } from "../history/history-parts.tsx";
import { Breakdown } from "../ui/breakdown.tsx";
import { Card, CardBody, CardEmpty } from "../ui/card.tsx";
import { TimeZoneName } from "../ui/time.tsx";
import { type SpacePart, spaceParts } from "./space-parts.ts";

const LOOKS: Record<SpacePart["name"], string> = {
  live: "bg-good",
  dead: "fill-striped text-warning",
  dropped: "fill-dotted text-accent",
  free: "fill-hatched text-baseline",
};

/** Without bloat, all of the space is live rows. */
export function SpaceBreakdown({ latest }: { latest: TableMeasurement }): ReactNode {
  const parts = spaceParts(latest)?.map((part) => ({ ...part, look: LOOKS[part.name] }));
  if (!parts || rebuildEffect(latest)?.kind !== "shrinks") return null;
  return (
    <Card title="Where the space goes">
      <CardBody>
        <Breakdown parts={parts} wholeBytes={latest.sizeBytes} unknown="not checked" />
      </CardBody>
    </Card>
  );
}

const MIN_SPAN_MS = 10_000;
const EVENT_LABELS = { rewritten: "Rewritten", break: "History breaks" };

interface SizeHistoryProps {
  table: TableDetails;
  history: TableHistory;
  range: TimeRange;
  nowMs: number;
}

export function SizeHistory({
  table,
  history: { points, total, events },
  range,
  nowMs,
}: SizeHistoryProps): ReactNode {
  if (range === "all" && points.length === 0) return null;
  const { from } = historyQueryFor(range, nowMs);
  const marks = events.map(({ at, kind }) => ({ atMs: Date.parse(at), label: EVENT_LABELS[kind] }));
  const drawn = points.map((point) => ({
    atMs: Date.parse(point.measuredAt),
    value: point.sizeBytes,
    second: { value: point.rebuiltBytes, margin: point.rebuiltMarginBytes },
    spread: spreadOf(point.summary, "sizeBytes"),
    source: formatSource(point.source),
    startsSegment: point.startsSegment,
  }));
  const times = [...drawn, ...marks].map(({ atMs }) => atMs);
  const span = {
    fromMs: from ? Date.parse(from) : Math.min(nowMs - MIN_SPAN_MS, ...times),
    toMs: Math.max(nowMs, ...times),
  };
  return (
    <Card
      title="Size over time"
      description={
        <>
          {formatCounted(total, "measurement")}. Times are in <TimeZoneName />.
        </>
      }
      actions={
        <>
          <TimeRangePicker />
          <ExportMenu
            label="Every measurement in this range"
            path={`/tables/${table.id}/history`}
            query={{ from }}
          />
        </>
      }
    >
      {drawn.length > 0 ? (
        <TimeChart
          label="Size"
          secondLabel="Size after rewrite"
          unit="bytes"
          heightPx={160}
          points={drawn}
          {...{ marks, span }}
        />
      ) : (
        <CardEmpty>{NO_MEASUREMENTS}</CardEmpty>
      )}
    </Card>
  );
}
