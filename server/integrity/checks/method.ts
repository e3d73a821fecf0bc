import type { Examined, Fault, FaultKind } from "../../catalog/model/integrity.ts";
import type { CatalogIndex, CatalogTable } from "../../catalog/model/listing.ts";
import type { OwnScanLedger } from "../../catalog/own-scans.ts";
import type { Session } from "../../platform/connections/session.ts";
import type { RunBudget } from "../../runs/budget.ts";
import type { Capabilities } from "../../sources/capabilities.ts";

// The one signature of the ways to check an index. A method only looks. The workflow chooses among the methods, adds
// up their pieces, asks for the second look, and notices a rebuild.

/** One object serves all the indexes of a database, so it can key a WeakMap of what is read only once. */
export interface CheckContext {
  session: Session;
  capabilities: Capabilities;
  /** Every statement that reads pages goes through its `read`, which paces it and may throw `OutOfTime`. */
  runBudget: RunBudget;
  /** Where index scans are written down. A command has none. */
  ledger?: { ownScans: OwnScanLedger; databaseOid: number };
  /** No index that nobody uses may have its `idx_scan` raised. Only a full check, or naming the index, allows that. */
  sparesUnused?: boolean;
}

/** A valid index that has pages on this node. */
export interface CheckTarget {
  index: CatalogIndex;
  /** For a TOAST index, the table that owns it. */
  table: CatalogTable | undefined;
  /** Both were read a moment ago. The table is the one that the entries point into. */
  indexPages: number;
  tablePages: number;
}

/** Where a check goes on. It is stored as JSON, and may be handed back in a later run, for the same file. */
export type CheckPosition = Record<string, number>;

/** What one call found. Counts and faults are of this piece alone. */
export interface CheckPiece extends Examined {
  /** At most one of each kind. They are suspicions until `confirm` has seen them again. */
  faults: Fault[];
  /** Null once the check is complete. `fraction` is how much of it is done, from 0 to 1. */
  next: { position: CheckPosition; fraction: number } | null;
}

export interface CheckPlan {
  /** About how many pages all pieces together will charge to the budget. */
  pages: number;
  /** It reads everything. That may be so although a sample was asked for. */
  isFull: boolean;
  /** It goes in pieces of a few seconds, each within `runBudget.pagesLeft`, so it need not fit into one run. */
  isResumable: boolean;
  sees: FaultKind[];
  /** What it leaves out and why, in a sentence, where `sees` does not say enough. */
  note?: string;
  /** Null begins. A server's error that means corruption is a fault. Any other is thrown, and only its SQLSTATE is shown. */
  read(position: CheckPosition | null): Promise<CheckPiece>;
  /**
   * The second look, in a new transaction, at what the piece that began at `position` found. It answers with the
   * faults that are still there.
   */
  confirm(faults: Fault[], position: CheckPosition | null): Promise<Fault[]>;
}

/** Why a method cannot check this index. */
export interface Obstacle {
  /** The cause and the cure, in whole sentences with no name or figure of one index, so that they can be counted. */
  reason: string;
}

/** For `read` and `confirm` to throw, when they meet an obstacle. The message is as an obstacle's reason. */
export class Uncheckable extends Error {}

/** Plans a check, and reads no page of the index or its table. Null if it never checks this kind of index. */
export type PlanCheck = (
  context: CheckContext,
  target: CheckTarget,
  wanted: { isFull: boolean },
) => Promise<CheckPlan | Obstacle | null>;

export function isObstacle(planned: CheckPlan | Obstacle): planned is Obstacle {
  return "reason" in planned;
}
