import type { Feature } from "../platform/feature.ts";
import { counter, defineMetrics, gauge } from "../platform/metrics.ts";
import { countOf, readTallies } from "../platform/store/tallies.ts";
import { runEndpoints } from "./api.ts";
import { RUN_KINDS } from "./model.ts";
import { SCHEDULER_JOBS } from "./scheduler.ts";
import { readRunBacklog } from "./store/runs.ts";
import { startWorker } from "./worker.ts";

const metrics = defineMetrics(
  {
    leafwatch_runs_total: counter("Runs that have ended.", ["kind", "status"]),
    leafwatch_active_runs: gauge("Runs that are queued or running.", ["status"]),
    leafwatch_queue_wait_seconds: gauge("The longest wait of a queued run whose server has none running."),
    leafwatch_workers: gauge("Running workers, including the dashboard's own."),
  },
  async (add, db) => {
    const tallies = await readTallies(db, "run");
    for (const kind of RUN_KINDS)
      for (const status of ["succeeded", "partial", "failed", "cancelled"])
        add("leafwatch_runs_total", { kind, status }, countOf(tallies, kind, status));
    const { queuedCount, runningCount, waitSeconds, workerCount } = await readRunBacklog(db);
    add("leafwatch_active_runs", { status: "queued" }, queuedCount);
    add("leafwatch_active_runs", { status: "running" }, runningCount);
    add("leafwatch_queue_wait_seconds", {}, waitSeconds);
    add("leafwatch_workers", {}, workerCount);
  },
);

/** Staleness, alerts and the server's page read these, however old they are. */
const LAST_RUNS = `SELECT last.id FROM servers v, (VALUES ('{succeeded,partial}'::run_status[]), ('{failed}')) AS ends (statuses),
  LATERAL (SELECT id FROM runs WHERE server_id = v.id AND kind = 'snapshot' AND index_id IS NULL AND status = ANY (statuses)
    ORDER BY id DESC LIMIT 1) AS last`;

export const runs = {
  title: "Runs",
  endpoints: runEndpoints,
  jobs: [startWorker, ...SCHEDULER_JOBS],
  metrics,
  retention: {
    runs: {
      part: "runs",
      deletes: ({ snapshots }) => `r.finished_at < ${snapshots} AND r.id NOT IN (${LAST_RUNS})`,
    },
    run_skips: { part: "runs", stays: "Its rows go with their run." },
    run_visits: { part: "runs", stays: "Its rows go when their run ends." },
    workers: { part: "current", stays: "Live workers remove the rows of dead ones." },
  },
} satisfies Feature;
