import { NO_FIGURES } from "../../catalog/model/figures.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import { ACTION_OF } from "../../findings/actions/actions.ts";
import { withLink } from "../../platform/connections/link.ts";
import { isStatementError } from "../../platform/connections/session.ts";
import { formatNames, formatPercent } from "../../platform/format/quantities.ts";
import { isProblem, Problem } from "../../platform/model/problem.ts";
import { planBuild } from "../builds/new-index.ts";
import { readTableNow } from "../builds/new-index-queries.ts";
import { readTrialTables, readVectorKeys } from "../builds/queries.ts";
import { outlineTrial, planTrial, TRIAL_LOCK } from "../builds/trial.ts";
import { bloatOf, diskBytesOf, totalOf } from "../checks/cost.ts";
import { type Distrust, integrityChecks } from "../checks/integrity-checks.ts";
import { failed, warned } from "../checks/results.ts";
import type { OperationPreview, SafetyCheck, Step } from "../model/operation.ts";
import { readSizes } from "../queries/indexes.ts";
import { type OperationConnections, openConnections } from "./connections.ts";
import { costTask, inspect, peakOf, type Task } from "./inspect.ts";
import { measure, readingOf, type Survey } from "./measure.ts";
import type { BuildPlan, Logins, OperationPlan } from "./plan.ts";

export interface Prepared {
  survey: Survey;
  /** Their steps are the preview's. */
  tasks: Task[];
  preview: OperationPreview;
  /** Null if the maintenance login failed. The caller closes it. */
  connections: OperationConnections | null;
}

/** What sets one kind of preview apart. */
interface Subject {
  tasks: Task[];
  figures: Pick<
    OperationPreview,
    | "kind"
    | "quotedName"
    | "accessMethod"
    | "leftOutCount"
    | "lock"
    | "sizeBytes"
    | "gainBytes"
    | "gainMarginBytes"
    | "outlook"
    | "isRepair"
  >;
  checks: SafetyCheck[];
}

function leavesOf(plan: OperationPlan, indexes: CatalogIndex[]): CatalogIndex[] {
  const root = plan.choose(indexes);
  const wanted = plan.partitions && new Set(plan.partitions);
  if (!root.isPartitioned) return wanted ? [] : [root];
  const partitions = indexes.filter(
    ({ parentOid, isPartitioned, quotedName }) =>
      parentOid === root.oid && !isPartitioned && (!wanted || wanted.has(quotedName)),
  );
  return partitions.sort((a, b) => a.quotedName.localeCompare(b.quotedName, "en", { numeric: true }));
}

/** A partition may have been dropped since a finding named it, which need not hold up the others. */
function missingPartitionChecks({ partitions = [] }: OperationPlan, leaves: CatalogIndex[]): SafetyCheck[] {
  const found = new Set(leaves.map(({ quotedName }) => quotedName));
  const missing = partitions.filter((name) => !found.has(name));
  if (missing.length === 0) return [];
  return [warned("index", `Left out, since the index has no such partition: ${formatNames(missing, 5)}.`)];
}

async function planTasks(
  leaves: CatalogIndex[],
  survey: Survey,
  { kind, timings }: OperationPlan,
  connections: OperationConnections | null,
): Promise<Task[]> {
  const tableOids = leaves.map(({ structure }) => structure.tableOid);
  const tableSizes = connections && (await readSizes(connections.session, tableOids));
  const vectorKeys =
    connections &&
    (await readVectorKeys(
      connections.session,
      leaves.map(({ oid }) => oid),
    ));
  const trialTables =
    connections && kind === "trial-build" ? await readTrialTables(connections.session, tableOids) : null;
  const memoryBytes = connections?.session.login.sortMemoryBytes ?? Number.POSITIVE_INFINITY;
  const { blockBytes, database } = survey.listing;
  return leaves.map((index) => {
    const figures = survey.figures.get(index.quotedName) ?? NO_FIGURES;
    const { oid, accessMethod, quotedName, structure } = index;
    const key = vectorKeys?.get(oid) ?? { dimensions: null, vectorBytes: null };
    const build = { accessMethod, options: structure.options, ...key, memoryBytes, blockBytes };
    const trialTable = trialTables?.get(structure.tableOid);
    const trial = trialTable ? planTrial(trialTable, blockBytes) : null;
    const step: Step = {
      quotedName,
      statement: kind === "trial-build" ? outlineTrial(index, trial) : ACTION_OF[kind](index).statement,
      status: "waiting",
      tableBytes: tableSizes?.get(structure.tableOid) ?? null,
      before: readingOf(figures, blockBytes),
      ...{ after: null, durationMs: null, waitedMs: null, walBytes: null },
    };
    const traits = { isUnlogged: index.isUnlogged, entryCount: figures.entryCount };
    return costTask({ index, step, build, trial }, traits, { kind, timings, database: database.name });
  });
}

/** The weakest of the steps' sources is named. */
function durationOf(
  tasks: Task[],
): Pick<OperationPreview, "expectedMs" | "expectedFrom" | "learnedFromCount"> {
  const durations = tasks.map(({ needs }) => needs.duration);
  const expectedMs = totalOf(durations.map((duration) => duration.expectedMs));
  const [weakest] = ["trial-build", "access-method", "index"].flatMap(
    (one) => durations.find(({ source }) => source === one) ?? [],
  );
  return expectedMs !== null && weakest
    ? { expectedMs, expectedFrom: weakest.source, learnedFromCount: weakest.stepCount }
    : { expectedMs: null, expectedFrom: null, learnedFromCount: 0 };
}

function isWorthIt({ step: { before } }: Task, { kind, minGainPercent }: OperationPlan): boolean {
  if (kind !== "rebuild" || minGainPercent === null) return true;
  const gainBytes = bloatOf(before);
  return gainBytes !== null && 100 * gainBytes >= minGainPercent * (before.sizeBytes ?? 0);
}

function bloatChecks(
  preview: Subject["figures"] & Pick<OperationPreview, "steps">,
  plan: OperationPlan,
  survey: Survey,
): SafetyCheck[] {
  const { kind, steps, leftOutCount, gainBytes, gainMarginBytes, outlook } = preview;
  if (steps.length === 0 && leftOutCount === 0)
    return [failed("index", "It has no partitions to work on.", null)];
  if (steps.length === 0)
    return [
      failed(
        "gain",
        `Measured now, its bloat does not reach ${formatPercent(plan.minGainPercent, 0)}.`,
        null,
      ),
    ];
  if (kind !== "rebuild" || preview.isRepair) return [];
  const caveat = steps.map(({ quotedName }) => survey.figures.get(quotedName)?.caveat).find(Boolean);
  const doubts = [
    gainBytes === null && "Its size after a rebuild could not be predicted.",
    gainBytes !== null && gainBytes <= (gainMarginBytes ?? 0) && "A rebuild would not make it smaller.",
    caveat,
    outlook?.willLast === false && outlook.summary,
  ].filter(Boolean);
  return doubts.length > 0 ? [warned("gain", doubts.join(" "))] : [];
}

async function describeIndex(
  open: OperationConnections | null,
  survey: Survey,
  plan: OperationPlan,
  distrusted: Distrust[],
): Promise<Subject> {
  const { kind } = plan;
  const root = plan.choose(survey.listing.indexes);
  const leaves = leavesOf(plan, survey.listing.indexes);
  const all = await planTasks(leaves, survey, plan, open);
  // A policy rebuilds only for space.
  const repaired = new Set(plan.policy ? [] : distrusted.map(({ quotedName }) => quotedName));
  const tasks = all.filter((task) => repaired.has(task.index.quotedName) || isWorthIt(task, plan));
  const isRepair = repaired.size > 0;
  const total = (of: (task: Task) => number | null): number | null => totalOf(tasks.map(of));
  const isRebuild = kind === "rebuild";
  const gainBytes = isRebuild ? total(({ step }) => bloatOf(step.before)) : null;
  const figures = {
    kind,
    quotedName: root.quotedName,
    accessMethod: root.accessMethod,
    leftOutCount: all.length - tasks.length,
    lock: kind === "trial-build" ? TRIAL_LOCK : ACTION_OF[kind](root).lock,
    sizeBytes: total(({ step }) => step.before.sizeBytes),
    gainBytes,
    gainMarginBytes: gainBytes === null ? null : total(({ step }) => step.before.rebuiltMarginBytes ?? 0),
    outlook: isRebuild && !isRepair ? plan.outlook : null,
    ...(isRebuild && isRepair && { isRepair }),
  };
  const checks = [
    ...missingPartitionChecks(plan, leaves),
    ...integrityChecks(kind, leaves, distrusted, plan.policy !== undefined),
    ...bloatChecks({ ...figures, steps: tasks.map(({ step }) => step) }, plan, survey),
  ];
  return { tasks, figures, checks };
}

type Describe = (open: OperationConnections | null) => Promise<Subject>;

/** Reads what only the monitoring login is asked for, before the maintenance login connects. */
async function study(
  { monitor }: Logins,
  plan: OperationPlan | BuildPlan,
  signal: AbortSignal,
): Promise<[Survey, Describe]> {
  if (plan.kind !== "build") {
    const survey = await measure(monitor, plan, (indexes) => leavesOf(plan, indexes), signal);
    const distrusted = await plan.findDistrusted(leavesOf(plan, survey.listing.indexes), signal);
    return [survey, (open) => describeIndex(open, survey, plan, distrusted)];
  }
  const { kind, order } = plan;
  const survey = await measure(monitor, plan, () => [], signal);
  const now = await withLink(monitor, signal, async (link) => {
    await link.use(survey.listing.database);
    return readTableNow(link, order.tableOid, order.index);
  }).catch((error: unknown) => {
    if (!isStatementError(error)) throw error;
    throw new Problem("conflict", `${order.quotedTable} could not be read: ${error.message}.`, {
      fix: "If the table is locked, try again once it is free.",
    });
  });
  const describe: Describe = async (open) => {
    const { tasks, checks, ...names } = await planBuild(plan, now, survey.listing, open);
    const none = { leftOutCount: 0, sizeBytes: null, gainBytes: null, gainMarginBytes: null, outlook: null };
    return { tasks, checks, figures: { kind, accessMethod: order.index.accessMethod, ...names, ...none } };
  };
  return [survey, describe];
}

async function prepareAt(
  connections: OperationConnections | SafetyCheck,
  [survey, describe]: [Survey, Describe],
  plan: OperationPlan | BuildPlan,
  isStarting: boolean,
): Promise<Prepared> {
  const open = "session" in connections ? connections : null;
  const { tasks, figures, checks: own } = await describe(open);
  const checks = [
    ...plan.checks,
    ...("session" in connections
      ? await inspect(connections, survey.node, tasks, plan, isStarting)
      : [connections]),
    ...own,
  ];
  const preview: OperationPreview = {
    ...figures,
    database: survey.listing.database.name,
    previewedAt: new Date().toISOString(),
    steps: tasks.map(({ step }) => step),
    // Whether the sort spills depends on the maintenance login's settings.
    extraDiskBytes: open && (tasks.length === 0 ? 0 : diskBytesOf(peakOf(tasks, plan.kind).needs)),
    walBytes: totalOf(tasks.map(({ needs }) => needs.walBytes)),
    ...durationOf(tasks),
    checks,
    canStart: checks.every(({ status }) => status !== "failed"),
  };
  return { survey, tasks, connections: open, preview };
}

export async function prepare(
  logins: Logins,
  plan: OperationPlan | BuildPlan,
  isStarting: boolean,
  signal: AbortSignal,
): Promise<Prepared> {
  const studied = await study(logins, plan, signal);
  const [survey] = studied;
  const connections = await openConnections(logins, survey.listing.database, signal).catch(
    (error: unknown) => {
      if (isStatementError(error))
        return failed(
          "connection",
          `The maintenance login could not read its own session: ${error.message}.`,
          null,
        );
      if (!isProblem(error)) throw error;
      return failed("connection", `The maintenance login failed. ${error.message}`, error.fix);
    },
  );
  return prepareAt(connections, studied, plan, isStarting).catch(async (error: unknown) => {
    if ("session" in connections) await connections.close();
    throw error;
  });
}

/** It changes nothing on the server. */
export async function previewOperation(
  logins: Logins,
  plan: OperationPlan | BuildPlan,
  signal: AbortSignal,
): Promise<OperationPreview> {
  const { preview, connections } = await prepare(logins, plan, false, signal);
  await connections?.close();
  return preview;
}
