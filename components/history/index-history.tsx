import type { ReactNode } from "react";
import { BloatCard } from "@/components/forecast/bloat-card.tsx";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Forecast } from "@/server/forecast/model.ts";
import type { HorizonPoint } from "@/server/history/model.ts";
import type { Thresholds } from "@/server/thresholds/model.ts";
import { SIZE_CHART } from "./history-charts.ts";
import { ChartCard, guidesOf, HistoryCaption, type HistoryProps } from "./history-parts.tsx";
import { HorizonCard } from "./horizon-card.tsx";
import { IndexEvents } from "./index-events.tsx";

interface IndexHistoryProps extends HistoryProps {
  forecast: Forecast;
  horizons: HorizonPoint[];
  thresholds: Thresholds;
}

export function IndexHistory(props: IndexHistoryProps): ReactNode {
  const { index, history, horizons, from } = props;
  const guides = guidesOf(props, horizons);
  const isPredicted = [index.latest, ...history.points].some((one) => one && one.rebuiltBytes !== null);
  return (
    <>
      <section aria-label="History" className="flex flex-col gap-3">
        {accessMethodOf(index).isPredicted && isPredicted && <BloatCard {...props} guides={guides} />}
        <div className="grid gap-3 lg:auto-cols-fr lg:grid-flow-col">
          <ChartCard {...{ index, history, guides }} chart={SIZE_CHART} />
          <HorizonCard horizons={horizons} {...guides} />
        </div>
        <HistoryCaption {...props} />
      </section>
      <IndexEvents indexId={index.id} {...{ history, from }} />
    </>
  );
}
