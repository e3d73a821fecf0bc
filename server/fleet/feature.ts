import type { Feature } from "../platform/feature.ts";
import { fleetEndpoints } from "./api.ts";
import { serverCommands } from "./command/servers.ts";
import { fleetMetrics } from "./metrics.ts";

export const fleet = {
  title: "Servers",
  endpoints: fleetEndpoints,
  commands: serverCommands,
  metrics: fleetMetrics,
  retention: {
    cluster_totals: { part: "snapshots", dropsPartitionsBefore: "snapshots" },
    fleet_totals: { part: "snapshots", dropsPartitionsBefore: "snapshots" },
    daily_cluster_totals: { part: "roll-ups", dropsPartitionsBefore: "rollUps" },
    daily_fleet_totals: { part: "roll-ups", dropsPartitionsBefore: "rollUps" },
  },
} satisfies Feature;
