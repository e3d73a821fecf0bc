import { isInTheClear, requireAdminIfExposed } from "../accounts/exposure.ts";
import { hasUsers } from "../accounts/store/users.ts";
import { countFailed, readDeliveryBacklog } from "../alerts/store/deliveries.ts";
import { formatCounted } from "../platform/format/quantities.ts";
import { formatAge, formatSpan } from "../platform/format/times.ts";
import { readAccessSettings } from "../platform/http/access-settings.ts";
import { DAY_MS } from "../platform/model/time.ts";
import { inspectKey, type KeySettings } from "../platform/store/key/key.ts";
import type { Queries, Store } from "../platform/store/store.ts";
import { readRunBacklog } from "../runs/store/runs.ts";
import { readPruning } from "../storage/store/retention.ts";
import { attempt, type DoctorCheck, failure, ok, skipped, warning } from "./checks.ts";

// What the store's tables tell of the installation.

const LATE_RUN_SECONDS = 900;
const LATE_DELIVERY_SECONDS = 1800;
/** It runs once a day. */
const LATE_PRUNING_MS = 2 * DAY_MS;
const START = "Start `leafwatch serve` or `leafwatch worker`.";

async function checkKey({ pool }: Store, settings: KeySettings): Promise<DoctorCheck> {
  const { source, keyId, secrets, problem } = await inspectKey(pool, settings);
  if (problem) return failure("key", problem);
  if (keyId === null) return ok("key", `No secret is stored. The next start creates ${source}.`);
  return ok(
    "key",
    `The key ${keyId} in ${source} matches the store, which has ${formatCounted(secrets.count, "secret")}.`,
  );
}

async function checkAccounts(db: Queries, env: NodeJS.ProcessEnv): Promise<DoctorCheck> {
  const settings = readAccessSettings(env);
  await requireAdminIfExposed(db, settings);
  if (!(await hasUsers(db)))
    return ok(
      "accounts",
      "There are no accounts, so the dashboard needs no sign-in and is reachable only from this machine.",
    );
  if (!isInTheClear(settings)) return ok("accounts", "Users must sign in.");
  return warning(
    "accounts",
    "Other machines can reach the dashboard, and LEAFWATCH_PUBLIC_URL is not an https address.",
    "Put a TLS proxy in front of it, or passwords cross the network in the clear.",
  );
}

async function checkDeliveries(db: Queries, workerCount: number): Promise<DoctorCheck> {
  const { pendingCount, waitSeconds } = await readDeliveryBacklog(db);
  const failedCount = await countFailed(db);
  const faults = [
    failedCount > 0 && `${formatCounted(failedCount, "alert was", "alerts were")} not delivered.`,
    waitSeconds > LATE_DELIVERY_SECONDS &&
      `An alert has waited ${formatSpan(1000 * waitSeconds)} for its channel.`,
  ].filter(Boolean);
  if (faults.length === 0)
    return ok("deliveries", `${formatCounted(pendingCount, "alert is", "alerts are")} waiting.`);
  const fix = "The delivery log, under Alerts, says why. Retry or discard each there.";
  return warning("deliveries", faults.join(" "), workerCount > 0 || failedCount > 0 ? fix : START);
}

async function checkWork(db: Queries): Promise<DoctorCheck[]> {
  const { workerCount, queuedCount, waitSeconds } = await readRunBacklog(db);
  const hasWorker = workerCount > 0;
  return [
    hasWorker
      ? ok("workers", `${formatCounted(workerCount, "worker is", "workers are")} running.`)
      : warning("workers", "No worker is running, so nothing is measured and no alert is sent.", START),
    waitSeconds > LATE_RUN_SECONDS
      ? warning(
          "queue",
          `A run has waited ${formatSpan(1000 * waitSeconds)} for a worker.`,
          hasWorker ? "Read the workers' logs, or start another `leafwatch worker`." : START,
        )
      : ok("queue", `${formatCounted(queuedCount, "run is", "runs are")} waiting.`),
    await checkDeliveries(db, workerCount),
  ];
}

async function checkPruning(db: Queries): Promise<DoctorCheck> {
  const { finishedAt, failedAt, error } = await readPruning(db);
  const nowMs = Date.now();
  if (failedAt && !(finishedAt && finishedAt > failedAt))
    return warning(
      "pruning",
      `It failed ${formatAge(failedAt, nowMs)}: ${error}`,
      "Fix that. A running worker tries again.",
    );
  if (!finishedAt) return skipped("pruning", "It has not run yet.");
  const summary = `Old history was last rolled up and pruned ${formatAge(finishedAt, nowMs)}.`;
  return nowMs - Date.parse(finishedAt) > LATE_PRUNING_MS
    ? warning("pruning", summary, "Keep `leafwatch serve` or a worker running, and read its log.")
    : ok("pruning", summary);
}

export async function checkContents(
  store: Store,
  settings: KeySettings,
  env: NodeJS.ProcessEnv,
): Promise<DoctorCheck[]> {
  // All at once, so that a store which hangs costs one time limit.
  const found = await Promise.all([
    attempt("key", () => checkKey(store, settings)),
    attempt("accounts", () => checkAccounts(store.db, env)),
    attempt("workers", () => checkWork(store.db)),
    attempt("pruning", () => checkPruning(store.db)),
  ]);
  return found.flat();
}
