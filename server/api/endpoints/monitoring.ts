import type { MonitoringApi } from "../../model/monitoring-api.ts";
import { type EndpointsOf, endpoint } from "../../platform/http/endpoint.ts";

export const MONITORING_ENDPOINTS: EndpointsOf<MonitoringApi> = {
  getMetrics: endpoint("GET /metrics", "viewer", "Metrics for Prometheus", {
    isAtRoot: true,
    files: ["text/plain"],
  }),
};
