import { Registry } from "prom-client";
import type { Actor } from "../../model/access.ts";
import type { MonitoringApi } from "../../model/monitoring-api.ts";
import type { Context } from "../context.ts";
import { renderMetrics } from "./metrics.ts";

export function monitoringApi(context: Context, _actor: Actor): MonitoringApi {
  return {
    getMetrics: async () => ({
      mediaType: Registry.PROMETHEUS_CONTENT_TYPE,
      text: await renderMetrics(context),
    }),
  };
}
