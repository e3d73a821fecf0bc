import { setTimeout as sleep } from "node:timers/promises";
import { describeHolder } from "../../catalog/format.ts";
import type { DeadTupleCounts, Horizon } from "../../catalog/model/horizon.ts";
import { readVacuumConditions } from "../../catalog/queries/conditions.ts";
import { OptionalReadings } from "../../clusters/queries/optional-readings.ts";
import { formatCount, formatCounted, formatNames } from "../../platform/format/quantities.ts";
import { refusalOf } from "../checks/results.ts";
import type { OperationEnding, Step } from "../model/operation.ts";
import { readDeadTupleCounts } from "../queries/indexes.ts";
import type { OperationConnections } from "./connections.ts";
import { stoppedBy } from "./guards.ts";
import { inspect, leftMsOf, type Task } from "./inspect.ts";
import { measureAfter, measureRangeScans } from "./measure.ts";
import { type BuildPlan, inPhase, type Logins, type OperationPlan, type OperationSink } from "./plan.ts";
import { type Prepared, prepare } from "./preview.ts";
import { runStep, type StepContext } from "./run-step.ts";

/** One by one, and each after checks of its own: the last partition's turn may come hours after the preview. */
async function runSteps(
  job: StepContext,
  { tasks, survey }: Prepared,
  signal: AbortSignal,
): Promise<OperationEnding | null> {
  for (const task of tasks) {
    job.sink.progressed(inPhase("checking"));
    if ((leftMsOf(job.plan) ?? 1) <= 0) return stoppedBy("window", "The window ended.");
    const refusal = refusalOf(await inspect(job.connections, survey.node, [task], job.plan, true));
    if (refusal && task === tasks[0]) return { status: "refused", reason: refusal, guard: null };
    if (refusal) return stoppedBy("check", `It stopped before ${task.step.quotedName}. ${refusal}`);
    const ending = await runStep(job, task, signal);
    if (ending) return ending;
  }
  return null;
}

function concludeTrial(steps: Step[]): OperationEnding {
  const empty = steps.flatMap(({ trial, quotedName }) => (trial ? [] : quotedName));
  if (empty.length === 0) return { status: "succeeded", reason: null, guard: null };
  const reason = `The sample had too few rows to predict the size of ${formatNames(empty, 5)}, or the index keeps nothing in its own file.`;
  return { status: empty.length === steps.length ? "failed" : "succeeded", reason, guard: null };
}

/** Measures, checks, runs each step once, and measures again. `runOperation` cleans up after it. */
export async function performOperation(
  logins: Logins,
  plan: OperationPlan | BuildPlan,
  sink: OperationSink,
  signal: AbortSignal,
): Promise<OperationEnding> {
  sink.progressed(inPhase("measuring"));
  const prepared = await prepare(logins, plan, true, signal);
  const { preview, connections, survey, tasks } = prepared;
  let vacuumStates: [before: VacuumState, after: VacuumState] | null = null;
  const save = (): Promise<void> => sink.previewed(preview);
  try {
    await save();
    if (!connections || !preview.canStart)
      return { status: "refused", reason: refusalOf(preview.checks), guard: null };
    await measureRangeScans(logins, plan, preview.steps, signal);
    const before = plan.kind === "vacuum" && (await readVacuumState(connections, tasks));
    const ending = await runSteps(
      { connections, database: survey.listing.database, plan, sink, save },
      prepared,
      signal,
    );
    if (ending) return ending;
    if (before) vacuumStates = [before, await readVacuumState(connections, tasks, before)];
  } finally {
    await connections?.close();
  }
  if (plan.kind === "trial-build") return concludeTrial(preview.steps);
  if (plan.kind === "build") return { status: "succeeded", reason: null, guard: null };
  sink.progressed(inPhase("measuring"));
  // The work has succeeded, even if it cannot be measured again.
  await measureAfter(logins, plan, preview.steps, signal).catch(() => undefined);
  await save();
  const reason = vacuumStates && explainFutileVacuum(preview.steps, ...vacuumStates);
  return { status: "succeeded", reason, guard: null };
}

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
function readVacuumState(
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
  if (!horizon) return "Leafwatch could not read what holds the xmin horizon back.";
  const { holder, at } = horizon;
  return (
    holder &&
    `${describeHolder(holder, at)}${holder.since ? "," : ""} held the xmin horizon back. Run VACUUM again once that has ended.`
  );
}

/** What to tell of a VACUUM that ran to its end and did little or nothing. Null if it did its work. */
function explainFutileVacuum(steps: Step[], before: VacuumState, after: VacuumState): string | null {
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
