import { findingChangeInput, findingQuery } from "../../findings/model/finding.ts";
import type { FindingsApi } from "../../model/api.ts";
import { type EndpointsOf, endpoint } from "../../platform/http/endpoint.ts";
import { thresholdsInput } from "../../thresholds/model.ts";

export const FINDING_ENDPOINTS: EndpointsOf<FindingsApi> = {
  listFindings: endpoint("GET /findings", "viewer", "List findings, worst first", { query: findingQuery }),
  getFinding: endpoint("GET /findings/{id}", "viewer", "One finding, with its history"),
  changeFinding: endpoint("PATCH /findings/{id}", "operator", "Snooze, dismiss or restore a finding", {
    body: findingChangeInput,
  }),
  getServerThresholds: endpoint(
    "GET /servers/{id}/thresholds",
    "viewer",
    "The thresholds of a server's cluster",
  ),
  setServerThresholds: endpoint(
    "PUT /servers/{id}/thresholds",
    "operator",
    "Set the thresholds of a server's cluster",
    { body: thresholdsInput },
  ),
  getIndexThresholds: endpoint("GET /indexes/{id}/thresholds", "viewer", "An index's thresholds"),
  setIndexThresholds: endpoint(
    "PUT /indexes/{id}/thresholds",
    "operator",
    "Set an index's thresholds, which its partitions inherit",
    { body: thresholdsInput },
  ),
};
