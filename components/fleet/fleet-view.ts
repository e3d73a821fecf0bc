import { defineView, type ViewOf } from "@/components/ui/view.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { type ClusterRows, clustersMostUrgentFirst } from "@/server/fleet/model/server-state.ts";
import { rangeParameter } from "../charts/time-range.ts";
import { pageParameter } from "../ui/paging.ts";

export const fleetView = defineView({ page: pageParameter, range: rangeParameter });
export type FleetView = ViewOf<typeof fleetView>;

export function fleetHref(view: FleetView): string {
  return fleetView.href("/", view);
}

/** By state, and within a state by findings. */
export function rankClusters(servers: Server[], nowMs: number): ClusterRows[] {
  const byFindings = servers.toSorted(
    ({ findingCounts: a }, { findingCounts: b }) =>
      b.critical - a.critical || b.warning - a.warning || b.info - a.info,
  );
  return clustersMostUrgentFirst(byFindings, nowMs);
}
