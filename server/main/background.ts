import { startCourier } from "../alerts/sending/courier.ts";
import { startAlertWatch } from "../alerts/watch.ts";
import { startOperator } from "../maintenance/operator.ts";
import { startPolicies } from "../maintenance/policies.ts";
import type { Repeater } from "../platform/queue/repeat.ts";
import type { Services } from "../platform/services.ts";
import { startScheduler } from "../runs/scheduler.ts";
import { startWorker } from "../runs/worker.ts";
import { startPruning } from "../storage/pruning.ts";

/** All that `serve` and `worker` do by themselves. */
export function startBackground(services: Services): Repeater {
  const parts = [
    startWorker,
    startScheduler,
    startOperator,
    startPolicies,
    startCourier,
    startAlertWatch,
    startPruning,
  ].map((start) => start(services));
  return { stop: async () => void (await Promise.all(parts.map((part) => part.stop()))) };
}
