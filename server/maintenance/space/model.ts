import { z } from "zod";
import type { Source } from "../../clusters/model.ts";
import type { Action } from "../../findings/model.ts";
import { text } from "../../platform/model/inputs.ts";

export type SpaceStepKind = Exclude<Action["effect"], "other">;

/** Something that reclaims space. */
export interface SpaceAction
  extends Pick<Action, "purpose" | "statement" | "lock" | "undo" | "undoStatement" | "blocksWrites"> {
  kind: SpaceStepKind;
  database: string;
  /** Of the index, or for a rewrite or a VACUUM of the table. */
  schema: string;
  name: string;
  quotedName: string;
  /** Both are null without a store. `indexId` is also null for a table. */
  indexId: number | null;
  tableId: number | null;
  /** Why there is space to reclaim, in a sentence. */
  summary: string;
  /** How it was measured. Null for a drop, which needs only a size. */
  source: Source | null;
  /** A condition in SQL that is true while the step is still called for. */
  precondition: string;
  /** Leafwatch can run it as a guarded operation. */
  canBeQueued: boolean;
  cautions: string[];
}

export interface SpaceStep extends SpaceAction {
  /** What it reclaims that no other step does. A rewrite counts the table's indexes too. */
  reclaimableBytes: number;
  marginBytes: number;
  /** Of this step and those before it. */
  runningTotalBytes: number;
  /** The new copy, which exists beside the old one while the step runs. */
  extraDiskBytes: number;
  /** The most that its sort files take, if the sort does not fit in `maintenance_work_mem`. */
  sortBytes: number;
  /** Before any compression. */
  walBytes: number;
}

export interface LeftOutStep extends SpaceAction {
  /** What it would add to the plan. */
  reclaimableBytes: number;
  reason: string;
}

/** What the plan could not consider. */
export interface SpaceGap {
  /** Such as "3 indexes" or "Database shop". */
  subject: string;
  reason: string;
  /** Null if it is unknown. */
  sizeBytes: number | null;
  examples: string[];
}

export interface SpacePlan {
  /** Null without a goal. The plan then follows the findings. */
  goalBytes: number | null;
  /** Null unless the goal was a share of `databaseBytes`. */
  goalPercent: number | null;
  /** Null without a goal. So is `shortfallBytes`. */
  isGoalMet: boolean | null;
  shortfallBytes: number | null;
  /** The whole size of the databases, as far as it is known. */
  databaseBytes: number | null;
  databases: string[];
  reclaimableBytes: number;
  marginBytes: number;
  /** The most disk space in use above today's at any step, without WAL and sort files. */
  peakExtraDiskBytes: number;
  /** The same with sort files. */
  peakWithSortBytes: number;
  /** All that the steps write. */
  walBytes: number;
  allowsBlocking: boolean;
  /** What allowing steps that block writes would add. */
  blockingBytes: number;
  /** In the order to take them. */
  steps: SpaceStep[];
  /** The largest first. */
  leftOut: LeftOutStep[];
  notMeasured: SpaceGap[];
  /** When the oldest of the databases was listed. Null if none has been. */
  listedAt: string | null;
}

export type SpaceGoal = { bytes: number } | { percent: number };

const goalText = text(40);

export const spacePlanQuery = z.object({
  /** The goal: a size such as 200GB, or a share of the databases' whole size such as 30%. */
  free: goalText.optional(),
  /** Whether to include steps that block writes, such as VACUUM FULL. */
  allowBlocking: z.enum(["true", "false"], "Give true or false.").default("false"),
});
export type SpacePlanQuery = z.output<typeof spacePlanQuery>;

export const MOST_QUEUED = 500;

export const queueRebuildsInput = z.strictObject({
  /** The `indexId` of each step to queue, in the plan's order. */
  indexIds: z
    .array(z.int32().positive())
    .min(1, "Give at least one index.")
    .max(MOST_QUEUED, `Give at most ${MOST_QUEUED} indexes.`),
});
export type QueueRebuildsInput = z.output<typeof queueRebuildsInput>;

export interface QueuedRebuild {
  indexId: number;
  /** Null if it was refused. */
  operationId: number | null;
  refusal: string | null;
}
