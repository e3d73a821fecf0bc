import type { CatalogIndex } from "../../catalog/model/listing.ts";
import type { OperationKind } from "../../findings/model.ts";
import type { SafetyCheck, Step } from "../model/operation.ts";
import type { Limits, Policy } from "../model/settings.ts";
import type { Situation } from "../model/situation.ts";
import { policyFaults } from "../policy-rules.ts";
import { indexCheck, releaseCheck, rightsCheck } from "./access-checks.ts";
import { diskBytesOf, type Needs, totalOf } from "./cost.ts";
import { lagCheck, roomCheck, walCheck, windowCheck } from "./resource-checks.ts";
import { maintenanceCheck, transactionCheck } from "./session-checks.ts";

export interface Task {
  index: CatalogIndex;
  step: Step;
  needs: Needs;
}

/** The task that needs the most disk. `tasks` is not empty. */
export function peakOf(tasks: Task[]): Task {
  const bytes = ({ needs }: Task): number => diskBytesOf(needs) ?? Number.POSITIVE_INFINITY;
  return tasks.reduce((peak, task) => (bytes(task) > bytes(peak) ? task : peak));
}

export interface Terms {
  kind: OperationKind;
  limits: Limits;
  policy?: Pick<Policy, "includeUnique">;
  /** Until the window's end. */
  leftMs: number | null;
  isStarting: boolean;
}

/** All checks but that of the connection, which must have passed. `tasks` is not empty. */
export function runChecks(tasks: Task[], situation: Situation, terms: Terms): SafetyCheck[] {
  const { kind, limits, policy, leftMs, isStarting } = terms;
  const indexes = tasks.map(({ index }) => index);
  const steps = tasks.map(({ step }) => step);
  const expected = tasks.map(({ needs }) => needs.expectedMs);
  const walBytes = tasks.reduce((sum, { needs }) => sum + (needs.walBytes ?? 0), 0);
  return [
    releaseCheck(kind, situation.login),
    indexCheck(kind, indexes, situation.login),
    rightsCheck(kind, indexes, situation),
    kind !== "clean-pending-list" && transactionCheck(kind, situation, limits),
    maintenanceCheck(situation, isStarting),
    lagCheck(situation, limits),
    walCheck(situation, walBytes, limits),
    kind === "rebuild" && roomCheck(situation, steps, peakOf(tasks).needs, limits),
    ...(policy ? policyFaults(indexes, situation, policy, limits) : []),
    leftMs !== null && windowCheck(leftMs, expected[0] ?? null, totalOf(expected)),
  ].filter((check) => check !== false);
}
