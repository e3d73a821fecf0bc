import { setTimeout as sleep } from "node:timers/promises";
import type { VacuumState } from "../../analysis/operations/vacuum-effect.ts";
import { readVacuumConditions } from "../../catalog/queries/conditions.ts";
import { OptionalReadings } from "../../clusters/queries/optional-readings.ts";
import type { Task } from "../checks/checks.ts";
import { readDeadTupleCounts } from "../queries/dead-tuples.ts";
import type { Site } from "./site.ts";

/** On PostgreSQL 14, a VACUUM shows in the statistics up to half a second after it has ended. */
const MOST_TRIES = 10;
const RETRY_MS = 200;
const UNKNOWN: VacuumState = { counts: null, horizon: null };

async function read({ watcher }: Site, tasks: Task[], leastVacuumCount: number): Promise<VacuumState> {
  const { horizon, tracksCounts } = await readVacuumConditions(watcher, new OptionalReadings());
  const tableOids = tasks.map(({ index }) => index.structure.tableOid);
  for (let tries = 0; tracksCounts && tries < MOST_TRIES; tries += 1) {
    const counts = await readDeadTupleCounts(watcher, tableOids);
    if (counts.vacuumCount >= leastVacuumCount) return { counts, horizon };
    await sleep(RETRY_MS);
  }
  return { counts: null, horizon };
}

/** With `before`, it waits until the counters show the tasks' VACUUMs. It only serves the report, so it never throws. */
export function readVacuumState(site: Site, tasks: Task[], before?: VacuumState): Promise<VacuumState> {
  const leastVacuumCount = before?.counts ? before.counts.vacuumCount + tasks.length : 0;
  return read(site, tasks, leastVacuumCount).catch(() => UNKNOWN);
}
