import { locateIndex } from "../catalog/store/listings.ts";
import type { Call, Feature } from "../platform/feature.ts";
import { forViewer } from "../platform/http/endpoint.ts";
import { toIso } from "../platform/store/columns.ts";
import { inForce } from "../thresholds/model.ts";
import { readIndexThresholds } from "../thresholds/store.ts";
import type { Forecast } from "./model.ts";
import { forecastStored } from "./store.ts";

async function getForecast({ store }: Call, indexId: number): Promise<Forecast> {
  const index = await locateIndex(store.db, indexId);
  return forecastStored(
    store.db,
    { id: indexId, unchangedAt: toIso(index.unchangedAt) },
    inForce(await readIndexThresholds(store.db, indexId)),
  );
}

export const forecast = {
  title: "Indexes",
  endpoints: {
    getForecast: forViewer(
      "GET /indexes/{id}/forecast",
      "Where its bloat is heading, and how long a rebuild lasts",
      getForecast,
    ),
  },
} satisfies Feature;
