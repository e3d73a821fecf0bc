import { z } from "zod";
import type { Cost } from "../clusters/model.ts";
import { idParameter, pageQuery } from "../platform/model/paging.ts";

export const snapshotRequestInput = z.strictObject({
  /** Read every page, where a large index would be sampled. */
  exact: z.boolean().default(false),
  /** Measure also the indexes whose tables show no change. An exact snapshot, or one of one index, always does. */
  force: z.boolean().default(false),
});
export type SnapshotRequest = z.input<typeof snapshotRequestInput>;

interface RunKindTraits {
  /** For a run of a whole server, and of one index. */
  label: string;
  indexLabel: string;
  /** As in "12 indexes measured". */
  doneWord: string;
  /** It has nothing to do on a node that is not its cluster's scanned one. Other kinds collect usage there. */
  needsScannedNode: boolean;
  /** It reads the indexes of whichever node it is run on, scanned or not. */
  readsAnyNode: boolean;
  /** It leaves out the indexes whose tables show no change. */
  defersUnchanged: boolean;
}

/** A feature declares each kind's handler, and `server/features.ts` does not compile without it. */
export const RUN_KIND_TRAITS = {
  snapshot: {
    label: "Snapshot",
    indexLabel: "Scan of one index",
    doneWord: "measured",
    needsScannedNode: false,
    readsAnyNode: false,
    defersUnchanged: true,
  },
  timing: {
    label: "Timing",
    indexLabel: "Timing of one index",
    doneWord: "timed",
    needsScannedNode: true,
    readsAnyNode: false,
    defersUnchanged: false,
  },
  probe: {
    label: "Probe",
    indexLabel: "Probe of one index",
    doneWord: "probed",
    needsScannedNode: true,
    readsAnyNode: false,
    defersUnchanged: false,
  },
  recall: {
    label: "Recall",
    indexLabel: "Recall of one index",
    doneWord: "measured",
    needsScannedNode: true,
    readsAnyNode: false,
    defersUnchanged: false,
  },
  integrity: {
    label: "Integrity check",
    indexLabel: "Integrity check of one index",
    doneWord: "checked",
    needsScannedNode: false,
    readsAnyNode: true,
    defersUnchanged: false,
  },
  advisor: {
    label: "Advisor",
    indexLabel: "Advisor",
    doneWord: "planned",
    needsScannedNode: false,
    readsAnyNode: true,
    defersUnchanged: false,
  },
} satisfies Record<string, RunKindTraits>;

export type RunKind = keyof typeof RUN_KIND_TRAITS;
export const RUN_KINDS = Object.keys(RUN_KIND_TRAITS) as RunKind[];

export type RunTrigger = "schedule" | "request";

/** `partial`: the run ended normally, but an error kept some index from being measured. */
export type RunStatus = "queued" | "running" | "succeeded" | "partial" | "failed" | "cancelled";

export const runQuery = pageQuery.extend({
  serverId: idParameter.optional(),
  kind: z.enum(RUN_KINDS).optional(),
  /** `problems` is the failed and the partial runs. */
  show: z.enum(["all", "problems"]).default("all"),
});
export type RunQuery = z.output<typeof runQuery>;

/** The indexes, the tables or the databases that a run left out for one reason. */
export interface SkipGroup {
  kind: Skip["kind"] | "database";
  reason: string;
  count: number;
  /** The names of the first few. */
  examples: string[];
}

/** What a snapshot did with the tables. One that was resumed counts those of its last attempt. */
export interface TableTally {
  measuredCount: number;
  /** At most their size was read. */
  skippedCount: number;
  unchangedCount: number;
  postponedCount: number;
  skips: SkipGroup[];
}

export interface Run extends Cost {
  id: number;
  serverId: number;
  serverName: string;
  kind: RunKind;
  trigger: RunTrigger;
  status: RunStatus;
  /** The one index that the run is about, if it was requested for one. */
  indexId: number | null;
  exact: boolean;
  force: boolean;
  /** Another node of the cluster is scanned, so this run only collects usage. */
  usageOnly: boolean;
  queuedAt: string;
  startedAt: string | null;
  finishedAt: string | null;
  /** Indexes to visit; null until they are listed. */
  totalCount: number | null;
  measuredCount: number;
  skippedCount: number;
  /** Not read, since their tables show no change. */
  unchangedCount: number;
  /** Left to a later run by the budget. The four counts add up to `totalCount`. */
  postponedCount: number;
  skips: SkipGroup[];
  /** The counts and skips above, and the status, leave out tables. The cost includes them. */
  tables: TableTally;
  /** The index or table being read now, and how far along it is (0 to 1) where that is known. */
  current: { name: string; fraction: number | null } | null;
  cancelRequested: boolean;
  /** Why the run failed, with the fix where one is known. */
  error: string | null;
}

export function isActive(run: Pick<Run, "status">): boolean {
  return run.status === "queued" || run.status === "running";
}

export function doneCount({ measuredCount, skippedCount, unchangedCount, postponedCount }: Run): number {
  return measuredCount + skippedCount + unchangedCount + postponedCount;
}

export interface Skip {
  /**
   * `error` is a failure; `limit` is a known bound on what can be measured; `gone` is a dropped index;
   * `unchanged` keeps the last figures; `postponed` leaves the index to a run that has budget for it.
   */
  kind: "error" | "limit" | "gone" | "unchanged" | "postponed";
  reason: string;
}
