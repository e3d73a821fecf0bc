import type { Actor } from "../../model/access.ts";
import type { MonitoringApi } from "../../model/monitoring-api.ts";
import type { Context } from "../context.ts";

export function monitoringApi(_context: Context, _actor: Actor): MonitoringApi {
  return {};
}
