import { buildTraitsOf } from "../../catalog/model/access-methods.ts";
import type { OperationKind } from "../../findings/model.ts";
import type { Duration } from "../builds/duration.ts";
import type { TrialPlan } from "../builds/trial.ts";
import { type BuildFacts, buildWorkBytes } from "../builds/work.ts";
import type { OperationPreview, Reading, Step } from "../model/operation.ts";

/** What a sort writes for each entry with one small key. Deduplication does not shrink that. */
const SORTED_ENTRY_BYTES = 24;

/** Null if any of them is null. */
export function totalOf(values: (number | null)[]): number | null {
  return values.includes(null) ? null : (values as number[]).reduce((sum, value) => sum + value, 0);
}

/** Without a prediction, the copy is taken to be as large as the index. */
export function copyBytesOf({ rebuiltBytes, sizeBytes }: Reading): number | null {
  return rebuiltBytes ?? sizeBytes;
}

export function bloatOf({ sizeBytes, rebuiltBytes }: Reading): number | null {
  return sizeBytes === null || rebuiltBytes === null ? null : sizeBytes - rebuiltBytes;
}

export interface Work {
  step: Step;
  build: BuildFacts;
  /** Of a trial build, unless its table could not be read. */
  trial: TrialPlan | null;
}

/** A rebuild that has ended counts the size that it really wrote. */
export function workBytesOf(kind: OperationKind, { step, build, trial }: Work): number | null {
  const { tableBytes, before, after } = step;
  if (kind === "clean-pending-list") return before.pendingBytes;
  if (kind === "summarize") return before.unsummarizedBytes ?? null;
  if (kind !== "rebuild" && kind !== "build" && !trial) return totalOf([tableBytes, before.sizeBytes]);
  const copyBytes = after?.sizeBytes ?? copyBytesOf(before);
  if (tableBytes === null || copyBytes === null) return null;
  const shares = trial ? [trial.share / 2, trial.share] : [1];
  return totalOf(shares.map((share) => buildWorkBytes(build, share * tableBytes, share * copyBytes)));
}

/** What one step takes. Null is unknown. */
export interface StepCost {
  copyBytes: number | null;
  sortBytes: number;
  walBytes: number | null;
  workBytes: number | null;
  duration: Duration;
}

export interface Traits {
  isUnlogged: boolean;
  entryCount: number | null;
}

/** What a build's sort writes, if it does not fit in memory. */
export function sortedBytesOf(copyBytes: number, entryCount: number | null): number {
  return Math.max(copyBytes, (entryCount ?? 0) * SORTED_ENTRY_BYTES);
}

function spilledBytes(build: BuildFacts, copyBytes: number, entryCount: number | null): number {
  const { maySort, cost } = buildTraitsOf(build);
  // Other kinds count entries that are not sorted one by one, as GIN's row addresses are not.
  const sorted = maySort ? sortedBytesOf(copyBytes, cost === "bytes" ? entryCount : null) : 0;
  return sorted > build.memoryBytes ? sorted : 0;
}

export function spaceOf(
  kind: OperationKind,
  { step, build, trial }: Work,
  { isUnlogged, entryCount }: Traits,
): Pick<StepCost, "copyBytes" | "sortBytes" | "walBytes"> {
  const copyBytes = copyBytesOf(step.before);
  if (kind === "trial-build") {
    if (!trial || copyBytes === null) return { copyBytes: null, sortBytes: 0, walBytes: 0 };
    // All of it is temporary. A small index is less compact than a large one, so it gets twice its share.
    const indexBytes = Math.min(1, 2 * trial.share) * copyBytes;
    const bytes = trial.share * trial.table.totalBytes + indexBytes + spilledBytes(build, indexBytes, null);
    return { copyBytes: 0, sortBytes: Math.ceil(bytes), walBytes: 0 };
  }
  if (kind !== "rebuild" && kind !== "build")
    return { copyBytes: 0, sortBytes: 0, walBytes: isUnlogged ? 0 : null };
  const walBytes = copyBytes && Math.round(copyBytes * buildTraitsOf(build).walRatio);
  return {
    copyBytes,
    sortBytes: spilledBytes(build, copyBytes ?? 0, entryCount),
    walBytes: isUnlogged ? 0 : walBytes,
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
