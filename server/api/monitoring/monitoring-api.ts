import type { MonitoringApi } from "../../model/monitoring-api.ts";
import { renderMetrics } from "../../monitoring/metrics.ts";
import type { Actor } from "../../platform/model/access.ts";
import type { Context } from "../context.ts";

export function monitoringApi(context: Context, _actor: Actor): MonitoringApi {
  return {
    getMetrics: async () => ({
      mediaType: (await import("prom-client")).Registry.PROMETHEUS_CONTENT_TYPE,
      text: await renderMetrics(context),
    }),
  };
}
