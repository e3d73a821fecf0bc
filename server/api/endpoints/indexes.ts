import { historyQuery } from "../../history/model.ts";
import { indexQuery } from "../../indexes/model.ts";
import type { IndexesApi } from "../../model/api.ts";
import { type EndpointsOf, endpoint } from "../../platform/http/endpoint.ts";

export const INDEX_ENDPOINTS: EndpointsOf<IndexesApi> = {
  listIndexes: endpoint("GET /indexes", "viewer", "List indexes", { query: indexQuery }),
  listTables: endpoint("GET /tables", "viewer", "The same indexes, grouped by table", { query: indexQuery }),
  getIndex: endpoint("GET /indexes/{id}", "viewer", "One index, with its latest measurement"),
  getHistory: endpoint("GET /indexes/{id}/history", "viewer", "An index's measurements and events", {
    query: historyQuery,
  }),
  listLayouts: endpoint(
    "GET /indexes/{id}/layouts",
    "viewer",
    "A B-tree's density histograms and page maps, oldest first",
  ),
  getForecast: endpoint(
    "GET /indexes/{id}/forecast",
    "viewer",
    "Where its waste is heading, and how long a rebuild lasts",
  ),
  getHorizons: endpoint("GET /indexes/{id}/horizons", "viewer", "The xmin horizon of an index's database", {
    query: historyQuery,
  }),
  getTimings: endpoint("GET /indexes/{id}/timings", "viewer", "Timing pairs and their summary", {
    query: historyQuery,
  }),
  getProbes: endpoint("GET /indexes/{id}/probes", "viewer", "A B-tree's range probes", {
    query: historyQuery,
  }),
};
