import type { ReactNode } from "react";
import { Age } from "@/components/ui/time.tsx";
import type { Forecast } from "@/server/forecast/model.ts";

/** The summary counts from the last measurement, which it must say once that is no longer about now. */
export function ForecastSummary({ forecast, nowMs }: { forecast: Forecast; nowMs: number }): ReactNode {
  const { summary, projection, crossing } = forecast;
  const [from, to] = [projection[0]?.at, crossing?.at ?? projection.at(-1)?.at];
  if (!from || !to || nowMs - Date.parse(from) < (Date.parse(to) - Date.parse(from)) / 10) return summary;
  return (
    <>
      {summary} This forecast starts from figures taken <Age at={from} />.
    </>
  );
}
