import { z } from "zod";
import type { CheckMethod, IntegrityCheck } from "../catalog/model/integrity.ts";

export const checkRequestInput = z.strictObject({
  /** Read every entry and row, where a large index would be sampled. */
  full: z.boolean().default(false),
});
export type CheckRequest = z.input<typeof checkRequestInput>;

export const indexCheckRequestInput = checkRequestInput.extend({
  /** The node of the index's cluster to check it on. The default is `defaultServerId` of the index's integrity. */
  serverId: z.int32().positive().optional(),
});
export type IndexCheckRequest = z.input<typeof indexCheckRequestInput>;

/** What is known of an index's present file on one node. */
export interface NodeIntegrity {
  serverId: number;
  serverName: string;
  /** The newest check, whatever came of it. */
  latest: IntegrityCheck | null;
  lastPass: IntegrityCheck | null;
  /** The faults that stand. A sample that passes later does not end them. */
  corruption: IntegrityCheck | null;
  /** A full check is waiting for a run, as after a rebuild or a collation change. */
  isDue: boolean;
  /** How far an unfinished full check has come, from 0 to 1. */
  fullCheckFraction: number | null;
}

export interface PastCheck extends IntegrityCheck {
  /** False if the index has been rebuilt since, or its history has broken. */
  isCurrent: boolean;
}

export interface IndexIntegrity {
  /** Every node of its cluster. The one that a check goes to by default comes first. */
  nodes: NodeIntegrity[];
  defaultServerId: number;
  /** The last few on any node, newest first. */
  history: PastCheck[];
  /** For a partitioned index, which has no checks of its own: its partitions on the default node. */
  partitions: Coverage | null;
  /** Why no check can be requested now. Null if one can. */
  unavailableReason: string | null;
}

export interface Amount {
  indexCount: number;
  /** Of those whose size is known. */
  sizeBytes: number;
}

export interface NamedIndex {
  indexId: number;
  name: string;
}

export interface UncheckedGroup {
  reason: string;
  count: number;
  /** The largest few. */
  examples: NamedIndex[];
}

export const COVERAGE_PARTS = ["full", "sampled", "corrupt", "unchecked", "neverChecked"] as const;
export type CoveragePart = (typeof COVERAGE_PARTS)[number];

/** How much has been checked on one node. It counts valid indexes that have pages. */
export interface Coverage {
  total: Amount;
  /** These five add up to `total`. The first two go by the last pass. `unchecked` were tried, and have never passed. */
  full: Amount;
  sampled: Amount;
  corrupt: Amount;
  unchecked: Amount;
  neverChecked: Amount;
  /** Of `full` and `sampled`: those whose last pass used each method, and those that passed lately. */
  byMethod: Record<CheckMethod, Amount>;
  passedWithin: Record<"day" | "week" | "month", Amount>;
  oldestPassAt: string | null;
  lastCheckedAt: string | null;
  /** Indexes that are waiting for a full check. */
  dueCount: number;
  /** The largest few of `corrupt`. */
  corruptIndexes: NamedIndex[];
  /** Why those of `unchecked` are, commonest first. */
  reasons: UncheckedGroup[];
}
