import type { CatalogDatabase } from "../../catalog/model/listing.ts";
import { readWalPosition } from "../../clusters/queries/node.ts";
import { Problem } from "../../platform/model/problem.ts";
import { trialResult } from "../builds/trial.ts";
import { type TrialReadings, trialScript } from "../builds/trial-script.ts";
import { workBytesOf } from "../checks/cost.ts";
import type { OperationEnding, OperationProgress } from "../model/operation.ts";
import type { Activity, Intent } from "../model/server-state.ts";
import type { Limits } from "../model/settings.ts";
import { readSizes, readTableIndexes } from "../queries/indexes.ts";
import type { OperationConnections } from "./connections.ts";
import { watchedStandbys } from "./guards.ts";
import { leftMsOf, type Task } from "./inspect.ts";
import { sizeOnly } from "./measure.ts";
import type { OperationSink, PlanTerms } from "./plan.ts";
import { runWatched } from "./watch.ts";

export interface StepContext {
  connections: OperationConnections;
  database: CatalogDatabase;
  plan: PlanTerms;
  sink: OperationSink;
  /** Reports the steps as they now stand. */
  save(): Promise<void>;
}

function progressOf(activity: Activity, limits: Limits): OperationProgress {
  const { phase, fraction, waitingFor, waitsForTable, standbys } = activity;
  const lags = watchedStandbys(standbys, limits).flatMap(({ bytes }) => bytes ?? []);
  return {
    phase: phase ?? (waitsForTable ? "waiting for the table's lock" : "running"),
    ...{ fraction, waitingFor, lagBytes: lags.length === 0 ? null : Math.max(0, ...lags) },
  };
}

async function formIntent({ connections, database, plan }: StepContext, { index }: Task): Promise<Intent> {
  const { name, quotedName, structure } = index;
  const indexOid = index.oid ?? 0;
  const existing = await readTableIndexes(connections.session, structure.tableOid);
  if ((existing.find((one) => one.quotedName === quotedName)?.oid ?? 0) !== indexOid)
    throw new Problem(
      "conflict",
      `${quotedName} has just been ${indexOid === 0 ? "created by somebody else" : "renamed or dropped"}.`,
    );
  return {
    ...{
      kind: plan.kind,
      systemIdentifier: connections.node.systemIdentifier,
      backend: connections.session.backend,
    },
    database: { oid: database.oid, name: database.name },
    formedAt: new Date().toISOString(),
    ...{ tableOid: structure.tableOid, indexOid, name, quotedName },
    ...{ existingOids: existing.map(({ oid }) => oid), copyOid: null, waitedForTable: false },
  };
}

/** The same intent, unless the activity shows the new copy, or a wait for the table. */
function learn(intent: Intent, { heldIndexOids, builtIndexOid, waitsForTable }: Activity): Intent {
  if (!["rebuild", "build"].includes(intent.kind) || intent.copyOid !== null) return intent;
  const seen = intent.kind === "rebuild" ? heldIndexOids : builtIndexOid ? [builtIndexOid] : [];
  const copyOid = seen.find((oid) => !intent.existingOids.includes(oid));
  if (copyOid !== undefined) return { ...intent, copyOid };
  return waitsForTable && !intent.waitedForTable ? { ...intent, waitedForTable: true } : intent;
}

async function sizeByName(
  { session }: OperationConnections,
  { tableOid, quotedName }: Intent,
): Promise<number | null> {
  const index = (await readTableIndexes(session, tableOid)).find((one) => one.quotedName === quotedName);
  return (index && (await readSizes(session, [index.oid])).get(index.oid)) ?? null;
}

/** Null if the statement ran to its end. Otherwise its intent stays with the sink, for the clean-up. */
export async function runStep(
  job: StepContext,
  task: Task,
  signal: AbortSignal,
): Promise<OperationEnding | null> {
  const { connections, plan, sink } = job;
  const { step, trial, index } = task;
  const { limits } = plan;
  const entry = { action: plan.kind, subject: step.quotedName, statement: step.statement };
  const walBefore = await readWalPosition(connections.watcher);
  if (index.oid !== null)
    step.before.sizeBytes =
      (await readSizes(connections.session, [index.oid])).get(index.oid) ?? step.before.sizeBytes;
  let intent = await formIntent(job, task);
  signal.throwIfAborted();
  step.status = "running";
  await job.save();
  await sink.audit({ ...entry, outcome: "started", detail: null });
  await sink.intended(intent);

  async function observed(activity: Activity): Promise<void> {
    const known = intent;
    intent = learn(known, activity);
    if (intent !== known) await sink.intended(intent);
    sink.progressed(progressOf(activity, limits));
  }
  // An expression meets these rows for the first time.
  const mayQuoteRows = plan.kind === "build";
  const guarded = {
    statement: trial && index.oid !== null ? trialScript(index, trial.samplePages) : step.statement,
    tableOid: intent.tableOid,
    limits,
    leftMs: leftMsOf(plan),
    observed,
    mayQuoteRows,
  };
  const { ending, durationMs, waitedMs, warnings, row } = await runWatched(connections, guarded, signal);
  Object.assign(step, { status: ending ? "interrupted" : "done", durationMs, waitedMs });
  if (!ending && trial && index.oid !== null)
    step.trial = trialResult((row as { readings: TrialReadings }).readings, index, task.build);
  else if (!ending) {
    // The work is done, and stays done if the server goes away before these two answers.
    step.after = sizeOnly(await sizeByName(connections, intent).catch(() => null));
    step.workBytes = workBytesOf(plan.kind, task);
    step.walBytes = await readWalPosition(connections.session).then(
      (position) => (position === null || walBefore === null ? null : position - walBefore),
      () => null,
    );
  }
  await job.save();
  await sink.audit({
    ...entry,
    outcome: ending?.status ?? "succeeded",
    // A warning from an index's own function could quote a sampled row.
    detail: ending?.reason ?? ((!trial && !mayQuoteRows && warnings.join(" ")) || null),
  });
  if (!ending) await sink.intended(null);
  return ending;
}
