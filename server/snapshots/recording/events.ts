import type { IntegrityCheck } from "../../catalog/model/integrity.ts";
import { defineEvent } from "../../platform/feature.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { RunTask } from "../../runs/execute-run.ts";

/** A snapshot of a whole server has measured all that it will, and has yet to be judged. Its connection is closed. */
export const snapshotTaken = defineEvent<[task: RunTask]>();

/**
 * A listing of this server has shown that a collation changed under these indexes, unique ones first. It is emitted
 * once for each change, in the listing's transaction. The server may be a standby that is not scanned.
 */
export const collationChanged = defineEvent<[tx: Queries, serverId: number, indexIds: number[]]>();

/** These indexes have new files, by a rebuild or a break in history. The transaction stores that. */
export const indexesReplaced = defineEvent<[tx: Queries, indexIds: number[]]>();

/** A server is the primary after a promotion: its own, or that of another machine which now has its address. */
export const failedOver =
  defineEvent<[tx: Queries, where: { serverId: number; databaseId: number; wasStandby: boolean }]>();

/** A scan that was no check for corruption has failed twice on a page of this index. */
export const indexDamaged =
  defineEvent<[tx: Queries, key: { indexId: number; serverId: number }, check: IntegrityCheck]>();

/** An index counts as created once it is valid, and as dropped once it is not. */
export interface IndexChanges {
  databaseId: number;
  /** The times of the listing before, and of the one that showed them. */
  since: Date;
  at: Date;
  changes: { indexId: number; change: "created" | "dropped" | "rebuilt" }[];
}

/** In the listing's transaction. A database's first listing, and a break in its history, show no changes. */
export const indexesChanged = defineEvent<[tx: Queries, changes: IndexChanges]>();
