import { createLoader, createSerializer, type inferParserType } from "nuqs/server";
import type { Server } from "@/server/fleet/model/server.ts";
import { type ClusterRows, clustersMostUrgentFirst } from "@/server/fleet/model/server-state.ts";
import { rangeParameter } from "../charts/time-range.ts";
import { pageParameter } from "../ui/paging.ts";

const parameters = { page: pageParameter, range: rangeParameter };

/** What the fleet page shows, as the URL holds it. */
export type FleetView = inferParserType<typeof parameters>;

export const loadFleetView = createLoader(parameters);

export function fleetHref(view: FleetView): string {
  return createSerializer(parameters)("/", view);
}

/** By state, and within a state by findings. */
export function rankClusters(servers: Server[], nowMs: number): ClusterRows[] {
  const byFindings = servers.toSorted(
    ({ findingCounts: a }, { findingCounts: b }) =>
      b.critical - a.critical || b.warning - a.warning || b.info - a.info,
  );
  return clustersMostUrgentFirst(byFindings, nowMs);
}
