import type { ReactNode } from "react";
import type { TrendPoint } from "@/server/fleet/model/trend.ts";
import { spreadOf } from "../charts/series.ts";
import { TimeChart } from "../charts/time-chart.tsx";
import { historyQueryFor, type TimeRange } from "../charts/time-range.ts";
import { TimeRangePicker } from "../charts/time-range-picker.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import { TimeZoneName } from "../ui/time.tsx";

interface FleetTrendProps {
  points: TrendPoint[];
  range: TimeRange;
  nowMs: number;
}

export function FleetTrend({ points, range, nowMs }: FleetTrendProps): ReactNode {
  const from = historyQueryFor(range, nowMs).from ?? points[0]?.at;
  const knownCount = points.filter(({ bloatBytes }) => bloatBytes !== null).length;
  return (
    <Card
      title="Reclaimable space over time"
      description={
        <>
          The bloat of all indexes and tables on all servers, without drops. Times are in <TimeZoneName />.
        </>
      }
      actions={
        <>
          <TimeRangePicker />
          {points.length > 0 && (
            <ExportMenu
              label="The totals in this range"
              path="/trend"
              query={historyQueryFor(range, nowMs)}
            />
          )}
        </>
      }
      footer={
        points.some(({ startsSegment }) => startsSegment) &&
        "The line has a gap where servers, databases or sources changed, or a server was restored. A step there is not decay."
      }
    >
      {from && knownCount > 1 ? (
        <TimeChart
          label="Reclaimable space"
          unit="bytes"
          heightPx={180}
          marks={[]}
          span={{ fromMs: Date.parse(from), toMs: nowMs }}
          points={points.map(({ at, bloatBytes, startsSegment, summary }) => ({
            atMs: Date.parse(at),
            value: bloatBytes,
            spread: spreadOf(summary, "bloatBytes"),
            source: "the newest measurements",
            startsSegment,
          }))}
        />
      ) : (
        <CardEmpty>
          A trend needs two snapshots that measured bloat.{" "}
          {range === "all" ? "It will appear after the next one." : "Choose a longer range."}
        </CardEmpty>
      )}
    </Card>
  );
}
