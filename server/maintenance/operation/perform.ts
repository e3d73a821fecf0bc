import { refusalOf } from "../checks/results.ts";
import type { OperationEnding } from "../model/operation.ts";
import { stoppedBy } from "./guards.ts";
import { inspect, leftMsOf } from "./inspect.ts";
import { measureAfter, measureRangeScans } from "./measure.ts";
import { inPhase, type Logins, type OperationPlan, type OperationSink } from "./plan.ts";
import { type Prepared, prepare } from "./preview.ts";
import { runStep, type StepContext } from "./run-step.ts";
import { explainFutileVacuum, readVacuumState, type VacuumState } from "./vacuum.ts";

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

/** Measures, checks, runs each step once, and measures again. `runOperation` cleans up after it. */
export async function performOperation(
  logins: Logins,
  plan: OperationPlan,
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
  sink.progressed(inPhase("measuring"));
  // The work has succeeded, even if it cannot be measured again.
  await measureAfter(logins, plan, preview.steps, signal).catch(() => undefined);
  await save();
  const reason = vacuumStates && explainFutileVacuum(preview.steps, ...vacuumStates);
  return { status: "succeeded", reason, guard: null };
}
