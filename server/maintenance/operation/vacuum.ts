import { setTimeout as sleep } from "node:timers/promises";
import { describeHolder } from "../../catalog/format.ts";
import type { DeadTupleCounts, Horizon } from "../../catalog/model/horizon.ts";
import { readVacuumConditions } from "../../catalog/queries/conditions.ts";
import { OptionalReadings } from "../../clusters/queries/optional-readings.ts";
import { formatCount, formatCounted } from "../../platform/format/quantities.ts";
import type { Step } from "../model/operation.ts";
import { readDeadTupleCounts } from "../queries/indexes.ts";
import type { OperationConnections } from "./connections.ts";
import type { Task } from "./inspect.ts";

/** On PostgreSQL 14, a VACUUM shows in the statistics up to half a second after it has ended. */
const MOST_TRIES = 10;
const RETRY_MS = 200;
const UNKNOWN: VacuumState = { counts: null, horizon: null };

async function read(
  { watcher }: OperationConnections,
  tasks: Task[],
  leastVacuumCount: number,
): Promise<VacuumState> {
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
export function readVacuumState(
  connections: OperationConnections,
  tasks: Task[],
  before?: VacuumState,
): Promise<VacuumState> {
  const leastVacuumCount = before?.counts ? before.counts.vacuumCount + tasks.length : 0;
  return read(connections, tasks, leastVacuumCount).catch(() => UNKNOWN);
}

export interface VacuumState {
  /** Null if the server does not count. */
  counts: DeadTupleCounts | null;
  /** Null if the server would not tell. */
  horizon: Horizon | null;
}

/** Both the counters and a sampled scan are estimates, so a smaller fall than this is none. */
const UNCHANGED_SHARE = 0.95;
const NOTHING = "VACUUM removed nothing.";

/** Null if nothing held the horizon back, since VACUUM then removes all that was dead when it began. */
function describeCause(horizon: Horizon | null): string | null {
  if (!horizon) return "The server would not say what holds the xmin horizon back.";
  const { holder, at } = horizon;
  return (
    holder &&
    `${describeHolder(holder, at)}${holder.since ? "," : ""} held the xmin horizon back. Run VACUUM again once that has ended.`
  );
}

/** What to tell of a VACUUM that ran to its end and did little or nothing. Null if it did its work. */
export function explainFutileVacuum(steps: Step[], before: VacuumState, after: VacuumState): string | null {
  const shares = steps.flatMap((step) => {
    const [was, is] = [step.before.deadEntryPercent, step.after?.deadEntryPercent ?? null];
    return was && is !== null ? is / was : [];
  });
  const hasCleanedIndex = shares.some((share) => share < UNCHANGED_SHARE);
  const cause = describeCause(before.horizon?.holder ? before.horizon : after.horizon);
  if (!before.counts || !after.counts)
    return cause && shares.length > 0 && !hasCleanedIndex ? `${NOTHING} ${cause}` : null;

  const [found, left] = [before.counts.deadTuples, after.counts.deadTuples];
  if (found === 0 && left === 0 && !hasCleanedIndex)
    return `${NOTHING} The table's statistics showed no dead tuples to remove.`;
  const survivors = left - (after.counts.updatesAndDeletes - before.counts.updatesAndDeletes);
  if (!cause || survivors <= found / 2) return null;
  if (survivors >= UNCHANGED_SHARE * found && !hasCleanedIndex)
    return `${NOTHING} It had to leave ${formatCounted(left, "dead tuple")}. ${cause}`;
  return `VACUUM had to leave ${formatCount(left)} of about ${formatCounted(Math.max(found, left), "dead tuple")}. ${cause}`;
}
