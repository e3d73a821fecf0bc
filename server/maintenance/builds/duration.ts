import { buildTraitsOf } from "../../catalog/model/access-methods.ts";
import type { OperationKind } from "../../findings/model.ts";
import type { DurationSource, OperationPreview, Step } from "../model/operation.ts";

// How long a step should take, from the earlier steps that are most like it.

/** An earlier step. Its time leaves out waits. */
export interface StepTiming {
  kind: OperationKind;
  accessMethod: string;
  database: string;
  quotedName: string;
  workBytes: number;
  workMs: number;
  /** False if it was interrupted, so that all of its work would have taken longer. */
  isFinished: boolean;
}

export interface Duration {
  expectedMs: number | null;
  source: DurationSource | null;
  stepCount: number;
  /** What an interrupted step on the same index has shown. */
  atLeastMs: number;
}

/** A small step's time is mostly overhead, so it says nothing of one that is over this many times its size. */
const MOST_EXTRAPOLATION = 200;
const OWN_STEPS = 3;

/** Earlier releases stored no work with a step. Their measure still holds where cost goes by bytes. */
function workBytesOf(kind: OperationKind, step: Step, accessMethod: string): number | null {
  const { workBytes, tableBytes, after } = step;
  if (workBytes !== undefined) return workBytes;
  const isByBytes = kind === "rebuild" && buildTraitsOf({ accessMethod }).cost === "bytes";
  return isByBytes && tableBytes !== null && after?.sizeBytes ? tableBytes + after.sizeBytes : null;
}

export function timingsOf({ kind, database, steps }: OperationPreview, accessMethod: string): StepTiming[] {
  return steps.flatMap((step) => {
    const { quotedName, status, durationMs, waitedMs, trial } = step;
    const workBytes = workBytesOf(kind, step, accessMethod);
    if (!workBytes || durationMs === null) return [];
    const workMs = Math.max(0, durationMs - (waitedMs ?? 0));
    const own = {
      kind,
      accessMethod,
      database,
      quotedName,
      workBytes,
      workMs,
      isFinished: status === "done",
    };
    if (kind !== "trial-build") return own;
    return trial ? { ...own, workBytes: trial.workBytes, workMs: trial.buildMs } : [];
  });
}

/** A trial build and the build of a new index go at the pace of a rebuild. */
export function timedAs(kind: OperationKind): OperationKind {
  return kind === "trial-build" || kind === "build" ? "rebuild" : kind;
}

function sumOf(timings: StepTiming[], field: "workBytes" | "workMs"): number {
  return timings.reduce((sum, timing) => sum + timing[field], 0);
}

/** `timings` are newest first. They are summed, since the rate of a small step would skew a mean. */
export function expectedDuration(
  step: Pick<StepTiming, "kind" | "accessMethod" | "database" | "quotedName"> & { workBytes: number | null },
  timings: StepTiming[],
): Duration {
  const { workBytes } = step;
  const kind = timedAs(step.kind);
  const unknown = { expectedMs: null, source: null, stepCount: 0, atLeastMs: 0 };
  if (workBytes === null) return unknown;
  const scaled = (some: StepTiming[]): number =>
    (workBytes * sumOf(some, "workMs")) / sumOf(some, "workBytes");
  const ofMethod = timings.filter(({ accessMethod }) => accessMethod === step.accessMethod);
  const isOwn = (one: StepTiming): boolean =>
    one.database === step.database && one.quotedName === step.quotedName;
  const ofKind = ofMethod.filter((one) => one.kind === kind);
  const finished = ofKind.filter(({ isFinished }) => isFinished);
  const own = ofKind.filter(isOwn);
  const lastFinished = own.findIndex(({ isFinished }) => isFinished);
  const interrupted = lastFinished < 0 ? own : own.slice(0, lastFinished);
  const atLeastMs = Math.max(0, ...interrupted.map((one) => Math.min(one.workMs, scaled([one]))));
  const trials = ofMethod.filter((one) => one.kind === "trial-build" && isOwn(one));
  const sources: [DurationSource, StepTiming[]][] = [
    ["index", finished.filter(isOwn).slice(0, OWN_STEPS)],
    ["access-method", finished],
    ["trial-build", kind === "rebuild" ? trials.slice(0, 1) : []],
  ];
  for (const [source, some] of sources) {
    const isTooSmall = source !== "trial-build" && MOST_EXTRAPOLATION * sumOf(some, "workBytes") < workBytes;
    if (some.length > 0 && !isTooSmall && scaled(some) >= atLeastMs)
      return { expectedMs: scaled(some), source, stepCount: some.length, atLeastMs };
  }
  return { ...unknown, atLeastMs };
}
