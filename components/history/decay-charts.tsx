import clsx from "clsx";
import type { ReactNode } from "react";
import { isEmptyIndex } from "@/server/indexes/format.ts";
import { decayCharts, type HistoryChart, SIZE_CHART } from "./history-charts.ts";
import { ChartCard, guidesOf, HistoryCaption, type HistoryProps } from "./history-parts.tsx";

/** The overview's charts. Where the source shows no decay, as an estimate does not, the size stands in. */
export function DecayCharts({ isStacked, ...props }: HistoryProps & { isStacked: boolean }): ReactNode {
  const { index, history } = props;
  if (!index.latest) return null;
  const measurements = [index.latest, ...history.points];
  const isKnown = ({ read }: HistoryChart): boolean => measurements.some((one) => read(one).value !== null);
  const known = decayCharts(index).filter(isKnown);
  const hasEntries = index.isValid && !isEmptyIndex(index.latest);
  const charts = known.length === 0 && hasEntries ? [SIZE_CHART].filter(isKnown) : known;
  if (charts.length === 0) return null;
  const guides = guidesOf(props);
  return (
    <section aria-label="History" className="flex flex-col gap-2">
      <div className={clsx("grid gap-3 md:auto-cols-fr md:grid-flow-col", isStacked && "xl:grid-flow-row")}>
        {charts.map((chart) => (
          <ChartCard key={chart.label} {...{ index, history, chart, guides }} isCompact={isStacked} />
        ))}
      </div>
      <HistoryCaption {...props} />
    </section>
  );
}
