import type { ReactNode } from "react";
import { formatRecall } from "@/server/catalog/format.ts";
import type { Recall, RecallPoint } from "@/server/catalog/model/recall.ts";
import { formatDuration } from "@/server/platform/format/quantities.ts";
import { RecallChart } from "../charts/recall-chart.tsx";
import type { SeriesPoint } from "../charts/series.ts";
import { type Guides, TimeChart } from "../charts/time-chart.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { type Column, Table } from "../ui/table.tsx";

/** A line breaks where the setting changes, since a step there is not decay. */
function toSeries(measurements: Recall[]): SeriesPoint[] {
  return measurements.map(({ measuredAt, recallPercent, marginPoints, settingName, setting }, at) => ({
    atMs: Date.parse(measuredAt),
    value: recallPercent,
    margin: marginPoints,
    source: `${settingName} = ${setting}`,
    startsSegment: setting !== measurements[at - 1]?.setting,
  }));
}

interface RecallChartsProps {
  latest: Recall;
  measurements: Recall[];
  applicationSetting: number | null;
  thresholdPercent: number;
  guides: Guides;
}

export function RecallCharts(props: RecallChartsProps): ReactNode {
  const { latest, measurements, applicationSetting, thresholdPercent, guides } = props;
  const { settingName, curve, databaseSetting } = latest;
  const columns: Column<RecallPoint>[] = [
    { header: settingName, fill: true, cell: ({ setting }) => setting },
    { header: "Recall", numeric: true, cell: formatRecall },
    { header: "One search", numeric: true, cell: ({ searchMs }) => formatDuration(searchMs) },
  ];
  return (
    <div className="grid items-start gap-4 *:min-w-0 lg:grid-cols-2">
      <Card title={`Recall by ${settingName}`} description="The median time of one search is along the top.">
        <RecallChart
          {...{ settingName, curve, thresholdPercent }}
          settingInForce={applicationSetting ?? databaseSetting}
        />
        <Disclosure label="Values as a table">
          <Table label="Recall by setting" columns={columns} rows={curve} rowKey={({ setting }) => setting} />
        </Disclosure>
      </Card>
      <Card title="Recall over time" description="The line breaks where the setting changes.">
        {measurements.length > 0 ? (
          <TimeChart
            {...guides}
            label="Recall"
            unit="percent"
            points={toSeries(measurements)}
            heightPx={200}
            reference={{ value: thresholdPercent, label: "Threshold" }}
            noteHeader="Setting"
          />
        ) : (
          <CardEmpty>No measurements in this range. Choose a longer one, or measure recall.</CardEmpty>
        )}
      </Card>
    </div>
  );
}
