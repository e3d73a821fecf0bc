import type { Unread } from "../../clusters/model.ts";
import type { FindingCounts, FindingKind } from "./finding.ts";

export interface CheckedDatabase {
  name: string;
  /** Why it could not be listed on the last try. */
  problem: string | null;
  unread: Unread[];
  /** Null until its indexes have been judged. */
  unchecked: UncheckedIndexes[] | null;
}

// What was checked, what was not, and why. Every page, command, report, metric and alert reads these.

/** A check that could not be made. */
export interface NotChecked {
  /** A sentence with no figures of one index in it, so that indexes can be counted by reason. */
  reason: string;
  /** A blind spot keeps a verdict from being OK. Anything else is a known limit, and is only named. */
  isBlindSpot: boolean;
}

/** Something that was not checked. */
export interface Gap extends NotChecked {
  /** `reading` is a view or function that the server refused. `product` is what Leafwatch checks nowhere. */
  scope: "server" | "database" | "reading" | "indexes" | "product";
  /** What it is, as the start of a sentence: "Bloat of 3 indexes". */
  subject: string;
  /** The names of the first few indexes or databases, where the subject only counts them. */
  examples: string[];
  /** The node that it is about, if it is about one. */
  serverId: number | null;
}

/** In the order of their exit codes, as monitoring plug-ins have them. */
export const VERDICT_STATUSES = ["ok", "warning", "critical", "unknown"] as const;
export type VerdictStatus = (typeof VERDICT_STATUSES)[number];

export interface Verdict {
  status: VerdictStatus;
  /** Findings that must last a while longer before they open. */
  waitingCount: number;
  /** Blind spots first. */
  notChecked: Gap[];
}

/** Checks that were not made, all for one reason. */
export interface UnmadeChecks extends NotChecked {
  kinds: FindingKind[];
}

/** How the checks of one index ended. Those that failed are its findings. */
export interface IndexChecks {
  passed: FindingKind[];
  notChecked: UnmadeChecks[];
}

/** The indexes of a database that miss the same checks for the same reason. */
export interface UncheckedIndexes extends UnmadeChecks {
  count: number;
  examples: string[];
}

export function blindSpots<Item extends NotChecked>(notChecked: readonly Item[]): Item[] {
  return notChecked.filter(({ isBlindSpot }) => isBlindSpot);
}

export function blindSpotsFirst<Item extends NotChecked>(notChecked: readonly Item[]): Item[] {
  return notChecked.toSorted((a, b) => Number(b.isBlindSpot) - Number(a.isBlindSpot));
}

/** A finding outranks a blind spot, since it is certain. */
export function statusOf(counts: FindingCounts, notChecked: readonly NotChecked[]): VerdictStatus {
  if (counts.critical > 0) return "critical";
  if (counts.warning > 0) return "warning";
  return blindSpots(notChecked).length > 0 ? "unknown" : "ok";
}
