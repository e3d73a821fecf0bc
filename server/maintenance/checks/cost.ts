import type { OperationKind } from "../../findings/model.ts";
import type { OperationPreview, Reading, Step } from "../model/operation.ts";

/** What a sort writes for each entry with one small key. Deduplication does not shrink that. */
const SORTED_ENTRY_BYTES = 24;

/** How fast a server has done one kind of operation. */
export interface Pace {
  workBytes: number;
  workMs: number;
  stepCount: number;
}

/** Null if any of them is null. */
export function totalOf(values: (number | null)[]): number | null {
  return values.includes(null) ? null : (values as number[]).reduce((sum, value) => sum + value, 0);
}

/** Without a prediction, the copy is taken to be as large as the index. */
function copyBytes({ rebuiltBytes, sizeBytes }: Reading): number | null {
  return rebuiltBytes ?? sizeBytes;
}

export function bloatOf({ sizeBytes, rebuiltBytes }: Reading): number | null {
  return sizeBytes === null || rebuiltBytes === null ? null : sizeBytes - rebuiltBytes;
}

function workBytesOf(kind: OperationKind, { tableBytes, before }: Step): number | null {
  if (kind === "clean-pending-list") return before.pendingBytes;
  if (kind === "summarize") return before.unsummarizedBytes ?? null;
  return totalOf([tableBytes, kind === "rebuild" ? copyBytes(before) : before.sizeBytes]);
}

/** Sums the steps, since the rate of a small one is mostly overhead and would skew a mean. Null without a finished step. */
export function paceOf(kind: OperationKind, steps: Step[]): Pace | null {
  const pace = { workBytes: 0, workMs: 0, stepCount: 0 };
  for (const step of steps) {
    const workBytes = workBytesOf(kind, step);
    if (step.status !== "done" || !workBytes || step.durationMs === null) continue;
    pace.workBytes += workBytes;
    pace.workMs += Math.max(0, step.durationMs - (step.waitedMs ?? 0));
    pace.stepCount += 1;
  }
  return pace.stepCount === 0 ? null : pace;
}

/** What one step takes. Null is unknown. */
export interface StepCost {
  copyBytes: number | null;
  sortBytes: number;
  walBytes: number | null;
  expectedMs: number | null;
}

export interface Traits {
  isUnlogged: boolean;
  entryCount: number | null;
}

/** What a build's sort writes, if it does not fit in memory. */
export function sortedBytesOf(copyBytes: number, entryCount: number | null): number {
  return Math.max(copyBytes, (entryCount ?? 0) * SORTED_ENTRY_BYTES);
}

export function costOf(
  kind: OperationKind,
  step: Step,
  { isUnlogged, entryCount }: Traits,
  { pace, sortMemoryBytes }: { pace: Pace | null; sortMemoryBytes: number },
): StepCost {
  const workBytes = workBytesOf(kind, step);
  const expectedMs = pace && workBytes !== null ? (workBytes * pace.workMs) / pace.workBytes : null;
  if (kind !== "rebuild") return { copyBytes: 0, sortBytes: 0, walBytes: isUnlogged ? 0 : null, expectedMs };
  const copy = copyBytes(step.before);
  const sorted = sortedBytesOf(copy ?? 0, entryCount);
  // Each page of the copy goes into the WAL whole.
  return {
    copyBytes: copy,
    sortBytes: sorted > sortMemoryBytes ? sorted : 0,
    walBytes: isUnlogged ? 0 : copy,
    expectedMs,
  };
}

export function diskBytesOf({ copyBytes, sortBytes }: StepCost): number | null {
  return totalOf([copyBytes, sortBytes]);
}

/** Of the rebuilds that took effect. Both are null if none has. */
export function resultOf(
  preview: OperationPreview | null,
): Record<"predictedBytes" | "reclaimedBytes", number | null> {
  const steps = preview?.kind === "rebuild" ? preview.steps.filter(({ after }) => after !== null) : [];
  if (steps.length === 0) return { predictedBytes: null, reclaimedBytes: null };
  return {
    predictedBytes: totalOf(steps.map(({ before }) => bloatOf(before))),
    reclaimedBytes: totalOf(
      steps.map(({ before, after }) => bloatOf({ ...before, rebuiltBytes: after?.sizeBytes ?? null })),
    ),
  };
}
