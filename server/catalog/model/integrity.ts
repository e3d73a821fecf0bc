import type { Cost } from "../../clusters/model.ts";

// What a check for corruption finds. Nothing here holds a key, a row's value or the detail of a server's error.

/** Our extension's `leafwatch_verify`, PostgreSQL's amcheck, and lookups in plain SQL. */
export const CHECK_METHODS = ["extension", "amcheck", "lookups"] as const;
export type CheckMethod = (typeof CHECK_METHODS)[number];

/**
 * - `wrong-row`: an entry points at a row with another key, or past the end of the table.
 * - `missing-entry`: a search from the root does not find a row.
 * - `out-of-order`: entries are not in the order that searches assume.
 * - `duplicate-key`: a unique key has two visible rows.
 * - `damaged-page`: a page cannot be read, or its structure or links are wrong.
 */
export const FAULT_KINDS = [
  "wrong-row",
  "missing-entry",
  "out-of-order",
  "duplicate-key",
  "damaged-page",
] as const;
export type FaultKind = (typeof FAULT_KINDS)[number];

/** How many places a fault names at most. */
export const MOST_PLACES = 20;

export interface FaultPlace {
  file: "index" | "table";
  block: number;
  /** Null for a whole page. */
  item: number | null;
}

/** All that one method saw of one kind of fault. */
export interface Fault {
  kind: FaultKind;
  /** A `scan` met a damaged page while it measured. */
  method: CheckMethod | "scan";
  /** Entries, rows or pages that were seen to be wrong. */
  count: number;
  /** How many the whole index is likely to have. Null if that is unknown, as when amcheck stops at the first. */
  estimatedCount: number | null;
  /** The first few. It is empty if the method does not tell. */
  places: FaultPlace[];
}

/** How much a method looked at. Counts are null if it does not tell, as amcheck does not. */
export interface Examined {
  /** Entries that were compared with their rows. */
  entryCount: number | null;
  /** Rows that were searched for in the index. */
  rowCount: number | null;
  /**
   * The independent random draws behind each count, which decide what a sample rules out. Faults come in runs, so
   * all that was taken from one sampled page is one draw. Null where nothing was left to chance: all were read.
   */
  entryDraws: number | null;
  rowDraws: number | null;
}

/** One method's part in a check. */
export interface MethodReport extends Examined {
  method: CheckMethod;
  /** It read all that it can, and no sample. */
  isFull: boolean;
  /** The kinds of fault that it would have seen in this index, with the options that it had. */
  sees: FaultKind[];
}

export type CheckOutcome = "passed" | "corrupt" | "unchecked";

/** One check of one index on one node. */
export interface IntegrityCheck extends Cost {
  result: CheckOutcome;
  /** A full check can go on over several runs. It vouches for nothing that changed after it began. */
  startedAt: string;
  checkedAt: string;
  /** Of the index's file. A rebuild changes it. */
  fileNode: number;
  /** The node whose files and collation library were checked. Both are null for `leafwatch verify`. */
  serverId: number | null;
  serverName: string | null;
  isStandby: boolean;
  /** Those that came to an end, or to a fault. */
  methods: MethodReport[];
  /** Each was seen again by a second look. It is empty unless the result is `corrupt`. */
  faults: Fault[];
  /** Why it is `unchecked`, with the cure. Otherwise null. */
  reason: string | null;
  /** The kinds of fault that this index can have and that no method looked for. */
  notCovered: FaultKind[];
  /** Why other methods were not used, or did not finish. Each is a sentence. */
  notes: string[];
}

/** What the checks of an index's present file on one node add up to. This is what rules are given. */
export interface IntegrityStatus {
  /** Null for `leafwatch verify`. */
  serverId: number | null;
  /** The faults that stand. Only a rebuild, or a full pass by a method that sees them, ends them. */
  corruption: IntegrityCheck | null;
  /** When the last check that passed had ended. */
  passedAt: string | null;
  /** When the last full pass that would have seen entries out of order, and rows without an entry, had begun. */
  fullPassAt: string | null;
  /** Why the newest attempt came to no result. Null if it came to one. */
  uncheckedReason: string | null;
}

export const NO_INTEGRITY_STATUS: IntegrityStatus = {
  serverId: null,
  corruption: null,
  passedAt: null,
  fullPassAt: null,
  uncheckedReason: null,
};

/** Whether some method read the whole index, and would have seen this kind of fault. */
export function coversFully({ methods }: Pick<IntegrityCheck, "methods">, kind: FaultKind): boolean {
  return methods.some(({ isFull, sees }) => isFull && sees.includes(kind));
}

/** Whether nothing that it looked for was left to a sample. */
export function isFullCheck(check: Pick<IntegrityCheck, "methods">): boolean {
  const { methods } = check;
  return methods.length > 0 && methods.every(({ sees }) => sees.every((kind) => coversFully(check, kind)));
}

/** A fault that a lesser check does not meet again still stands. */
function corruptionAfter(earlier: IntegrityCheck | null, check: IntegrityCheck): IntegrityCheck | null {
  if (check.result === "unchecked") return earlier;
  const standing = earlier?.faults ?? [];
  if (check.result === "passed") {
    // A check that went on over several runs may have passed the place before it was damaged.
    if (earlier && check.startedAt < earlier.checkedAt) return earlier;
    const faults = standing.filter(({ kind }) => !coversFully(check, kind));
    return earlier && faults.length > 0 ? { ...earlier, faults } : null;
  }
  const unseen = standing.filter(({ kind }) => !check.faults.some((fault) => fault.kind === kind));
  return { ...check, faults: [...check.faults, ...unseen] };
}

/** `before` is of the same file on the same node. */
export function statusAfter(before: IntegrityStatus, check: IntegrityCheck): IntegrityStatus {
  const hasPassed = check.result === "passed";
  // A collation that changes under an expression or a predicate leaves the entries in order.
  const isFullPass = hasPassed && coversFully(check, "out-of-order") && coversFully(check, "missing-entry");
  return {
    serverId: check.serverId,
    corruption: corruptionAfter(before.corruption, check),
    passedAt: hasPassed ? check.checkedAt : before.passedAt,
    fullPassAt: isFullPass ? check.startedAt : before.fullPassAt,
    uncheckedReason: check.reason,
  };
}
