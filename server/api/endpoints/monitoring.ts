import type { MonitoringApi } from "../../model/monitoring-api.ts";
import type { EndpointsOf } from "./endpoint.ts";

export const MONITORING_ENDPOINTS: EndpointsOf<MonitoringApi> = {};
