import { z } from "zod";
import type { Figures } from "../../catalog/model/figures.ts";
import type { IndexDefinition } from "../../catalog/model/new-index.ts";
import { INDEX_OPERATION_KINDS, OPERATION_KINDS, type OperationKind } from "../../findings/model.ts";
import type { RebuildOutlook } from "../../forecast/model.ts";
import { text } from "../../platform/model/inputs.ts";
import { idParameter, pageQuery } from "../../platform/model/paging.ts";
import { instant } from "../../platform/model/time.ts";
import type { RangeProbe } from "../../probes/model.ts";
import { gainPercent } from "./settings.ts";

export const operationRequestInput = z.strictObject({
  kind: z.enum(INDEX_OPERATION_KINDS, `Give one of ${INDEX_OPERATION_KINDS.join(", ")}.`).default("rebuild"),
  /** The window's end: what still runs then is stopped. */
  stopAt: instant
    .refine((at) => Date.parse(at) > Date.now(), "Give a time in the future.")
    .nullable()
    .default(null),
  /** A rebuild skips an index or partition with less bloat than this. */
  minGainPercent: gainPercent.nullable().default(null),
  /** Of a partitioned index: only these, named as in a step's `quotedName`. Without it, all. */
  partitions: z.array(text(1000)).min(1, "Name a partition, or leave this out for all.").optional(),
});
export type IndexOperationRequest = z.output<typeof operationRequestInput>;

export interface OperationRequest extends Omit<IndexOperationRequest, "kind"> {
  kind: OperationKind;
}

/** It holds no SQL: what is built comes from the stored suggestion alone. */
export const buildRequestInput = operationRequestInput.pick({ stopAt: true });
export type BuildRequest = z.output<typeof buildRequestInput>;

/** What a build keeps of its suggestion, which the next advice may replace while the build waits its turn. */
export interface BuildOrder {
  suggestionId: number;
  index: IndexDefinition;
  unorderedKeyCount?: number;
  /** The new index's. It changes if the name is in use when the build starts. */
  quotedName: string;
  tableOid: number;
  quotedTable: string;
  /** Both are as of the advice. */
  sizeBytes: number | null;
  tableBytes: number | null;
  /** The quoted names of the indexes that it makes needless. */
  replaces: string[];
}

export interface SafetyCheck {
  topic:
    | "enabled"
    | "paused"
    | "connection"
    | "rights"
    | "index"
    | "release"
    | "transactions"
    | "maintenance"
    | "lag"
    | "wal"
    | "room"
    | "memory"
    | "disk-guard"
    | "window"
    | "integrity"
    | "duplicates"
    | "gain";
  /** One that has `failed` refuses the operation. */
  status: "ok" | "warning" | "failed";
  summary: string;
  fix: string | null;
  /** Present on a failure that is about this index or its table, so that another index may still pass. */
  isIndexSpecific?: boolean;
}

/** An index just before or after a step. */
export interface Reading
  extends Pick<
    Figures,
    | "source"
    | "sizeBytes"
    | "rebuiltBytes"
    | "rebuiltMarginBytes"
    | "leafDensityPercent"
    | "leafFragmentationPercent"
    | "deadEntryPercent"
  > {
  /** Of a GIN index. */
  pendingBytes: number | null;
  /** Present for a BRIN index whose range map was read: the part of its table that has no summary. */
  unsummarizedBytes?: number;
  /** Taken when the operation runs, of the eight largest B-trees, where the extension is there. */
  probe: RangeProbe | null;
}

/** What builds on two samples of a table say of a rebuild of its index. */
export interface TrialResult {
  rebuiltBytes: number;
  rebuiltMarginBytes: number;
  expectedMs: number;
  /** Live rows as the sample implies, and those of them that meet the index's predicate. */
  tableRows: number;
  indexedRows: number;
  /** The index's file and its own `fillfactor` at the time. */
  fileNode: number;
  fillFactorPercent: number | null;
  /** These four are of the larger sample. The percentage is of the table's pages. */
  sampledRows: number;
  sampledPercent: number;
  buildMs: number;
  workBytes: number;
}

/** Earlier operations on this index, those on others of its access method, or a trial build of it. */
export type DurationSource = "index" | "access-method" | "trial-build";

/** One statement. A partitioned index has a step for each partition. */
export interface Step {
  /** As written in SQL. */
  quotedName: string;
  statement: string;
  /** Present for a step of a build that creates no pages. */
  purpose?: "attach" | "analyze";
  status: "waiting" | "running" | "done" | "interrupted";
  tableBytes: number | null;
  /** A new index has only `rebuiltBytes`, its predicted size. */
  before: Reading;
  /** Null unless the statement took effect. A rebuild that was interrupted after its swap has. */
  after: Reading | null;
  durationMs: number | null;
  /** The part of that spent waiting for other sessions. */
  waitedMs: number | null;
  /** All that the server wrote meanwhile, for whomever. */
  walBytes: number | null;
  /** What its duration goes by. Comparable only within one kind of operation and one access method. */
  workBytes?: number | null;
  /** Of a trial build that has ended. Null if its sample showed nothing. */
  trial?: TrialResult | null;
}

export interface OperationPreview {
  kind: OperationKind;
  database: string;
  quotedName: string;
  /** Absent from a preview that an earlier release stored, as `expectedFrom` is. */
  accessMethod?: string;
  previewedAt: string;
  steps: Step[];
  /** Partitions that are under `minGainPercent`. */
  leftOutCount: number;
  lock: string;
  sizeBytes: number | null;
  /** The bloat; negative if the index would grow. Null for the other kinds. */
  gainBytes: number | null;
  gainMarginBytes: number | null;
  /** At the peak: the largest new copy, and its sort. */
  extraDiskBytes: number | null;
  /** Before any compression. */
  walBytes: number | null;
  /** Without waits. Null until this server has had such an operation on an index of this access method. */
  expectedMs: number | null;
  expectedFrom?: DurationSource | null;
  /** How many earlier steps that rests on. */
  learnedFromCount: number;
  /** How long until the bloat is expected back. Null for the other kinds, and where there is no history. */
  outlook: RebuildOutlook | null;
  /** Present for the rebuild of an index that is corrupt, or whose collation has changed. It is not done for space. */
  isRepair?: true;
  checks: SafetyCheck[];
  canStart: boolean;
}

/** Another session, or with a null `pid` a prepared transaction. Its query is never read: it may hold secrets. */
export interface OtherSession {
  pid: number | null;
  /** Its role, application and state, as far as they can be seen. */
  description: string;
  transactionMs: number | null;
}

export interface OperationProgress {
  /** PostgreSQL's own word for the phase, or "checking", "measuring" or "cleaning up". */
  phase: string;
  /** Of this phase, from 0 to 1. */
  fraction: number | null;
  waitingFor: OtherSession[];
  /** Of the standby that is furthest behind. */
  lagBytes: number | null;
}

/** Which limit made it stop by itself. `watcher`: the second connection could no longer see it. */
export type Guard =
  "lag" | "blocking" | "xmin" | "waiting" | "window" | "time" | "watcher" | "check" | "pause";

export const OPERATION_STATUSES = [
  "queued",
  "running",
  "succeeded",
  /** A check failed, and nothing was changed. */
  "refused",
  /** By a guard. */
  "stopped",
  "cancelled",
  "failed",
  /** By a policy's dry run. */
  "reported",
] as const;
export type OperationStatus = (typeof OPERATION_STATUSES)[number];

export interface OperationEnding {
  status: Exclude<OperationStatus, "queued" | "running">;
  /** Why it did not succeed, or why a VACUUM that did left the dead tuples in place. */
  reason: string | null;
  guard: Guard | null;
}

/** What became of an interrupted step's leftovers. `unsure`: one may be another's, so it is left to the user. */
export interface CleanUp {
  status: "pending" | "done" | "unsure";
  summary: string;
  /** What was run, or is still to be. */
  statement: string | null;
}

export interface OperationSummary extends OperationRequest, Omit<OperationEnding, "status"> {
  id: number;
  status: OperationStatus;
  trigger: "request" | "policy";
  actor: string;
  /** The primary that it runs on. */
  serverId: number;
  serverName: string;
  /** Null for a build, until a snapshot has seen its index. */
  indexId: number | null;
  /** Both are present for a build. */
  tableId?: number;
  suggestionId?: number;
  database: string;
  schema: string;
  name: string;
  queuedAt: string;
  startedAt: string | null;
  finishedAt: string | null;
  cancelRequested: boolean;
  /** Null unless it is running. */
  progress: OperationProgress | null;
  cleanUp: CleanUp | null;
  /** Both cover the rebuilds that took effect, and are null if none has. */
  predictedBytes: number | null;
  reclaimedBytes: number | null;
}

export interface Operation extends OperationSummary {
  /** Taken anew when it starts. Its steps are kept up to date. */
  preview: OperationPreview | null;
}

export function isUnderWay({ status }: Pick<OperationSummary, "status">): boolean {
  return status === "queued" || status === "running";
}

/** Newest first. */
export const operationQuery = pageQuery.extend({
  /** Any server of its cluster. */
  serverId: idParameter.optional(),
  /** A partitioned index's operations include those of its partitions. */
  indexId: idParameter.optional(),
  kind: z.enum(OPERATION_KINDS).optional(),
  /** `unfinished` is queued, running, or with a clean-up pending. */
  status: z.enum([...OPERATION_STATUSES, "unfinished"]).optional(),
});
export type OperationQuery = z.output<typeof operationQuery>;
