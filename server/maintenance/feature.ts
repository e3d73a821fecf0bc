import { OPERATION_KINDS } from "../findings/model.ts";
import { serverLeaving } from "../fleet/server-writes.ts";
import { readServerMetrics } from "../fleet/store/monitoring.ts";
import type { Feature } from "../platform/feature.ts";
import { counter, defineMetrics, gauge } from "../platform/metrics.ts";
import { countOf, readTallies } from "../platform/store/tallies.ts";
import { indexesChanged } from "../snapshots/recording/events.ts";
import { maintenanceEndpoints } from "./api.ts";
import { buildEndpoints } from "./builds/api.ts";
import { operationCommands } from "./command/commands.ts";
import { OPERATION_STATUSES } from "./model/operation.ts";
import { startOperator } from "./operator.ts";
import { startPolicies } from "./policies.ts";
import { spacePlanEndpoints } from "./space/api.ts";
import { planCommand } from "./space/command.ts";
import { linkBuilds } from "./store/builds.ts";
import { countOperations, readPendingCleanUps, refuseWhileOperating } from "./store/operations.ts";
import { readPause } from "./store/settings.ts";

const metrics = defineMetrics(
  {
    leafwatch_operations_total: counter("Operations that have ended.", ["kind", "status"]),
    leafwatch_active_operations: gauge("Operations that are queued or running.", ["status"]),
    leafwatch_reclaimed_bytes_total: counter("Space reclaimed by the rebuilds of ended operations."),
    leafwatch_server_pending_cleanups: gauge("Ended operations that may have left something behind.", [
      "server",
    ]),
    leafwatch_maintenance_paused: gauge("1 if all maintenance is paused."),
  },
  async (add, db) => {
    const tallies = await readTallies(db, "operation");
    for (const status of OPERATION_STATUSES) {
      if (status === "queued" || status === "running")
        add("leafwatch_active_operations", { status }, await countOperations(db, status));
      else
        for (const kind of OPERATION_KINDS)
          add("leafwatch_operations_total", { kind, status }, countOf(tallies, kind, status));
    }
    add(
      "leafwatch_reclaimed_bytes_total",
      {},
      tallies.reduce((sum, one) => sum + one.reclaimedBytes, 0),
    );
    const cleanUps = await readPendingCleanUps(db);
    for (const { id, name } of await readServerMetrics(db))
      add(
        "leafwatch_server_pending_cleanups",
        { server: name },
        cleanUps.filter(({ serverId }) => serverId === id).length,
      );
    add("leafwatch_maintenance_paused", {}, (await readPause(db)).paused);
  },
);

export const maintenance = {
  title: "Operations",
  endpoints: { ...maintenanceEndpoints, ...buildEndpoints, ...spacePlanEndpoints },
  commands(program) {
    planCommand(program);
    operationCommands(program);
  },
  jobs: [startOperator, startPolicies],
  listeners: [serverLeaving.listen(refuseWhileOperating), indexesChanged.listen(linkBuilds)],
  metrics,
  retention: {
    // One that took effect counts towards what has been given back, and one with an intent still needs cleaning up.
    operations: {
      part: "records",
      deletes: ({ rollUps }) =>
        `r.finished_at < ${rollUps} AND r.reclaimed_bytes IS NULL AND r.intent IS NULL`,
    },
    maintenance_settings: { part: "current", stays: "It has one row for each server." },
  },
} satisfies Feature;
