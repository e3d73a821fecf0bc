import { OPERATION_KINDS, OPERATION_STATUSES } from "../maintenance/model/operation.ts";
import { readPause } from "../maintenance/store/settings.ts";
import type { Queries } from "../platform/store/store.ts";
import { RUN_KINDS, type RunStatus } from "../runs/model.ts";
import { readBacklog, readTallies, type Tally } from "../store/monitoring-work.ts";
import type { Exposition } from "./exposition.ts";

const RUN_ENDINGS: RunStatus[] = ["succeeded", "partial", "failed", "cancelled"];
const OPERATION_ENDINGS = OPERATION_STATUSES.filter((status) => status !== "queued" && status !== "running");

/** What has never happened is 0 and not absent, or `increase` would miss its first time. */
function addCounters(series: Exposition, tallies: Tally[]): void {
  const count = (subject: Tally["subject"], kind: string, status: string): number =>
    tallies.find((one) => one.subject === subject && one.kind === kind && one.status === status)?.count ?? 0;
  for (const kind of RUN_KINDS)
    for (const status of RUN_ENDINGS)
      series.add("leafwatch_runs_total", { kind, status }, count("run", kind, status));
  for (const kind of OPERATION_KINDS)
    for (const status of OPERATION_ENDINGS)
      series.add("leafwatch_operations_total", { kind, status }, count("operation", kind, status));
  for (const status of ["delivered", "failed"])
    series.add("leafwatch_alert_deliveries_total", { status }, count("delivery", "", status));
  const reclaimedBytes = tallies.reduce((sum, one) => sum + one.reclaimedBytes, 0);
  series.add("leafwatch_reclaimed_bytes_total", {}, reclaimedBytes);
}

/** From the store, so that every dashboard tells of every worker. */
export async function addWorkSeries(series: Exposition, db: Queries): Promise<void> {
  addCounters(series, await readTallies(db));
  const backlog = await readBacklog(db);
  series.add("leafwatch_active_runs", { status: "queued" }, backlog.queuedRunCount);
  series.add("leafwatch_active_runs", { status: "running" }, backlog.runningRunCount);
  series.add("leafwatch_active_operations", { status: "queued" }, backlog.queuedOperationCount);
  series.add("leafwatch_active_operations", { status: "running" }, backlog.runningOperationCount);
  series.add("leafwatch_queue_wait_seconds", {}, backlog.runWaitSeconds);
  series.add("leafwatch_pending_alert_deliveries", {}, backlog.pendingDeliveryCount);
  series.add("leafwatch_alert_delivery_wait_seconds", {}, backlog.deliveryWaitSeconds);
  series.add("leafwatch_workers", {}, backlog.workerCount);
  series.add("leafwatch_maintenance_paused", {}, (await readPause(db)).paused);
}
