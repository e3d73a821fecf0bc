import type { CatalogIndex } from "../../catalog/model/listing.ts";
import { isSameInstance, type NodeFacts } from "../../clusters/model.ts";
import { OptionalReadings } from "../../clusters/queries/optional-readings.ts";
import type { OperationKind } from "../../findings/model.ts";
import { expectedDuration } from "../builds/duration.ts";
import { memoryCheck } from "../builds/memory-check.ts";
import { trialIndexCheck, trialRightsCheck } from "../builds/trial-checks.ts";
import { windowCheck } from "../builds/window-check.ts";
import {
  buildRightsCheck,
  connectionCheck,
  indexCheck,
  releaseCheck,
  rightsCheck,
} from "../checks/access-checks.ts";
import {
  copyBytesOf,
  diskBytesOf,
  type StepCost,
  spaceOf,
  type Traits,
  totalOf,
  type Work,
  workBytesOf,
} from "../checks/cost.ts";
import { lagCheck, roomCheck, walCheck } from "../checks/resource-checks.ts";
import { failed } from "../checks/results.ts";
import { maintenanceCheck, transactionCheck } from "../checks/session-checks.ts";
import type { SafetyCheck } from "../model/operation.ts";
import type { ServerConditions } from "../model/server-state.ts";
import type { Limits } from "../model/settings.ts";
import { policyFaults } from "../policy-rules.ts";
import { readActivity } from "../queries/activity.ts";
import { readRights, readToastOwners } from "../queries/indexes.ts";
import { hasRival, readConcurrentSessions } from "../queries/other-sessions.ts";
import { readReplication } from "../queries/replication.ts";
import { type OperationConnections, readDisks } from "./connections.ts";
import type { PlanTerms } from "./plan.ts";

/** An index that a build is to create. */
interface PlannedIndex extends Pick<CatalogIndex, "name" | "quotedName" | "accessMethod"> {
  oid: null;
  structure: { tableOid: number };
}

export interface Task extends Work {
  index: CatalogIndex | PlannedIndex;
  needs: StepCost;
}

/** Adds the disk, the WAL and the time that it needs. */
export function costTask(
  task: Omit<Task, "needs">,
  traits: Traits,
  { kind, timings, database }: Pick<PlanTerms, "kind" | "timings"> & { database: string },
): Task {
  const { accessMethod, quotedName } = task.index;
  const workBytes = workBytesOf(kind, task);
  task.step.workBytes = workBytes;
  const duration = expectedDuration({ kind, accessMethod, database, quotedName, workBytes }, timings);
  return { ...task, needs: { ...spaceOf(kind, task, traits), workBytes, duration } };
}

function isOnExisting(task: Task): task is Task & { index: CatalogIndex } {
  return task.index.oid !== null;
}

/** The task that needs the most disk. A build keeps every index that it makes, so theirs add up. `tasks` is not empty. */
export function peakOf(tasks: Task[], kind?: OperationKind): Task {
  const bytes = ({ needs }: Task): number => diskBytesOf(needs) ?? Number.POSITIVE_INFINITY;
  const peak = tasks.reduce((most, task) => (bytes(task) > bytes(most) ? task : most));
  if (kind !== "build") return peak;
  return { ...peak, needs: { ...peak.needs, copyBytes: totalOf(tasks.map(({ needs }) => needs.copyBytes)) } };
}

export interface CheckOptions {
  kind: OperationKind;
  limits: Limits;
  policy?: PlanTerms["policy"];
  /** Until the window's end. */
  leftMs: number | null;
  isStarting: boolean;
}

function buildsIndex(kind: OperationKind): boolean {
  return kind === "rebuild" || kind === "trial-build" || kind === "build";
}

/** The worst among the partitions, which may differ in size and in options. */
function worstMemoryCheck(tasks: Task[], { login }: ServerConditions): SafetyCheck[] {
  const checks = tasks
    .map(({ build, trial, step: { before } }) => ({
      build,
      copyBytes: (trial?.share ?? 1) * (copyBytesOf(before) ?? 0),
      isPredicted: before.rebuiltBytes !== null,
    }))
    .sort((a, b) => b.copyBytes - a.copyBytes)
    .flatMap(({ build, ...size }) => memoryCheck(build, size, login) ?? []);
  return ["failed", "warning", "ok"]
    .flatMap((worst) => checks.find(({ status }) => status === worst) ?? [])
    .slice(0, 1);
}

/** A trial build only reads the table, so only the strongest lock keeps it out. */
function forReader(conditions: ServerConditions): ServerConditions {
  const otherSessions = conditions.otherSessions.filter(
    ({ conflictingLock }) => conflictingLock === "AccessExclusiveLock",
  );
  return { ...conditions, otherSessions };
}

/** All checks but that of the connection, which must have passed. `tasks` is not empty. */
function runChecks(tasks: Task[], conditions: ServerConditions, terms: CheckOptions): SafetyCheck[] {
  const { kind, limits, policy, leftMs, isStarting } = terms;
  const existing = tasks.filter(isOnExisting);
  const indexes = existing.map(({ index }) => index);
  const steps = tasks.map(({ step }) => step);
  const isTrial = kind === "trial-build";
  const peak = peakOf(tasks, kind);
  const walBytes = tasks.reduce((sum, { needs }) => sum + (needs.walBytes ?? 0), 0);
  return [
    releaseCheck(kind, conditions.login),
    ...(kind === "build"
      ? [buildRightsCheck(conditions)]
      : isTrial
        ? [trialIndexCheck(existing, conditions.login), trialRightsCheck(existing, conditions.login)]
        : [indexCheck(kind, indexes, conditions.login), rightsCheck(kind, indexes, conditions)]),
    kind !== "clean-pending-list" &&
      kind !== "summarize" &&
      !isTrial &&
      transactionCheck(kind, conditions, limits),
    maintenanceCheck(isTrial ? forReader(conditions) : conditions, isStarting),
    lagCheck(conditions, limits),
    walCheck(conditions, walBytes, limits),
    buildsIndex(kind) && roomCheck(conditions, steps, peak.needs, limits),
    ...(buildsIndex(kind) ? worstMemoryCheck(tasks, conditions) : []),
    ...(policy ? policyFaults(indexes, conditions, policy, limits) : []),
    leftMs !== null &&
      windowCheck(
        tasks.map(({ needs }) => needs),
        { kind, accessMethod: peak.index.accessMethod, leftMs, policyWindowMs: policy?.windowMs ?? null },
      ),
  ].filter((check) => check !== false);
}

export function leftMsOf({ stopAt }: Pick<PlanTerms, "stopAt">): number | null {
  return stopAt === null ? null : Date.parse(stopAt) - Date.now();
}

/** Runs the checks. An operation that is starting takes its advisory lock first, so that of two at once at most one goes on. */
export async function inspect(
  connections: OperationConnections,
  measuredOn: NodeFacts,
  tasks: Task[],
  plan: PlanTerms,
  isStarting: boolean,
): Promise<SafetyCheck[]> {
  const { session, watcher, seesAll, replication } = connections;
  const { login, isDirect, backend } = session;
  const connection = { login, isDirect, isSameNode: isSameInstance(connections.node, measuredOn) };
  const first = connectionCheck(connection);
  if (first.status === "failed" || tasks.length === 0) return [first];
  const optional = new OptionalReadings<SafetyCheck["topic"]>();
  if (isStarting) await optional.attempt("maintenance", () => session.occupy());
  const indexOids = tasks.flatMap(({ index }) => index.oid ?? []);
  const tableOids = tasks.map(({ index }) => index.structure.tableOid);
  if (plan.kind === "vacuum") tableOids.push(...(await readToastOwners(session, tableOids)));
  const conditions: ServerConditions = {
    ...{ ...connection, seesAll },
    rights: await readRights(session, plan.kind === "build" ? tableOids : indexOids),
    hasRival: (await optional.attempt("maintenance", () => hasRival(watcher, backend.pid))) ?? false,
    otherSessions:
      (await optional.attempt("transactions", () =>
        readConcurrentSessions(watcher, [...tableOids, ...indexOids], backend.pid),
      )) ?? [],
    ...(await readReplication(watcher, replication, optional)),
    disks: buildsIndex(plan.kind) ? await readDisks(connections, peakOf(tasks).index.oid ?? 0) : null,
  };
  // Other maintenance is found among the same sessions.
  const noSessions = optional.reasonFor("transactions");
  if (noSessions) optional.miss("maintenance", noSessions);
  // A statement that the guards could not watch would run unguarded until they gave up.
  if (optional.unread.length === 0)
    await optional.attempt("connection", () =>
      readActivity(watcher, backend, tableOids[0] ?? 0, replication),
    );
  const checks = [first, ...runChecks(tasks, conditions, { ...plan, leftMs: leftMsOf(plan), isStarting })];
  return checks.map((check) => {
    const reason = optional.reasonFor(check.topic);
    return reason === null ? check : unreadable(check.topic, reason);
  });
}

const SUBJECTS: Partial<Record<SafetyCheck["topic"], string>> = {
  transactions: "Other transactions",
  maintenance: "Other maintenance",
  lag: "Replication lag",
  wal: "The WAL that slots and the archiver hold",
};

/** A check that cannot be made refuses the operation. */
function unreadable(topic: SafetyCheck["topic"], reason: string): SafetyCheck {
  return failed(topic, `${SUBJECTS[topic] ?? "What the guards watch"} could not be read. ${reason}`, null);
}
