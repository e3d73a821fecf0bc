import type { CatalogIndex } from "../catalog/model/listing.ts";
import type { Source } from "../clusters/model.ts";
import { MAY_BE_CORRUPT, TABLE_IS_DAMAGED } from "../findings/rules/corruption/precedence.ts";
import { formatBytes } from "../platform/format/quantities.ts";
import { formatSpan } from "../platform/format/times.ts";
import { matchesPattern } from "../platform/model/inputs.ts";
import { type Hours, isWithin, nextClosing, nextOpening } from "../platform/model/schedule.ts";
import { DAY_MS, isInFuture } from "../platform/model/time.ts";
import { failed } from "./checks/results.ts";
import type { OperationStatus, SafetyCheck } from "./model/operation.ts";
import type { ServerConditions } from "./model/server-state.ts";
import type { Limits, Policy, PolicyChoice } from "./model/settings.ts";

export const NO_DISK_GUARD = failed(
  "disk-guard",
  "Leafwatch cannot see this server's free disk space, so a policy rebuilds nothing without a size limit.",
  "Set maxIndexBytes to at most a third of the free disk space. A rebuild needs room for the new index, its sort files and its WAL.",
);

const UNIQUE = failed(
  "index",
  "It is unique, and rebuilding it can fail an application's INSERT … ON CONFLICT.",
  "Rebuild it by hand, or let the policy include unique indexes.",
);

export const CORRUPT = failed(
  "index",
  "It is corrupt, and a policy's rebuild would destroy the evidence.",
  "Follow its finding, and rebuild it by hand.",
);

export const INDEX_IS_GONE = "has been dropped or renamed.";

/** The facts by which a user can exclude an index from a policy. */
export interface PolicyTarget {
  database: string;
  /** Its own, its table's, and those of their partitioned parents. */
  names: [schema: string, name: string][];
  isUnique: boolean;
  sizeBytes: number | null;
  /** A user has snoozed or dismissed its bloat finding, or its partitioned parent's. The finding may be closed. */
  isSetAside: boolean;
  /** These three hold also if their finding is snoozed or dismissed. */
  isCorrupt: boolean;
  isInDoubt: boolean;
  hasDamagedTable: boolean;
}

export interface PolicyCandidate extends PolicyTarget, Omit<PolicyChoice, "skipReason" | "isOverCap"> {
  sizeBytes: number;
  source: Source;
  /** An open finding advises dropping it, or its partitioned parent. */
  isToBeDropped: boolean;
  isExclusion: boolean;
  isDeferrable: boolean;
  unchangedAt: Date | null;
  rebuiltAt: Date | null;
  /** The end of Leafwatch's last attempt that got past its checks. */
  triedAt: Date | null;
  /** When the policy last chose it, in the given mode, and why that did not succeed. */
  chosenAt: Date | null;
  lastReason: string | null;
}

/** An operation that a policy has started, and that is queued or running. */
export interface PolicyOperation extends PolicyTarget {
  id: number;
  serverId: number;
  isDryRun: boolean;
  stopAt: Date;
  isWatched: boolean;
  isServerPaused: boolean;
}

/** How one of a policy's operations went. */
export interface PolicyAttempt {
  status: OperationStatus;
  reason: string | null;
  /** Null if it ended before its checks. */
  checks: SafetyCheck[] | null;
  queuedAt: Date;
  finishedAt: Date | null;
}

/** The window that is open at that moment, or else the next. */
export function windowAround(hours: Hours, now: Date): { opensAt: Date; closesAt: Date } {
  const closesAt = nextClosing(hours, now);
  // A change of clocks can skip the gap between two windows.
  let opensAt = nextOpening(hours, new Date(closesAt.getTime() - 2.1 * DAY_MS));
  while (nextOpening(hours, opensAt) < closesAt) opensAt = nextOpening(hours, opensAt);
  return { opensAt, closesAt };
}

function findExclusion({ names, database }: PolicyTarget, patterns: string[]): string | undefined {
  const spellings = names.flatMap(([schema, name]) => [
    name,
    `${schema}.${name}`,
    `${database}.${schema}.${name}`,
  ]);
  return patterns.find((pattern) => spellings.some((spelling) => matchesPattern(pattern, spelling)));
}

function whyExcluded(target: PolicyTarget, policy: Policy, { maxIndexBytes }: Limits): string | null {
  if (target.isCorrupt) return `${CORRUPT.summary} ${CORRUPT.fix}`;
  if (target.hasDamagedTable) return TABLE_IS_DAMAGED;
  if (target.isInDoubt) return MAY_BE_CORRUPT;
  const pattern = findExclusion(target, policy.exclude);
  if (pattern !== undefined) return `The pattern "${pattern}" excludes it.`;
  if (target.isUnique && !policy.includeUnique) return `${UNIQUE.summary} ${UNIQUE.fix}`;
  if (target.isSetAside)
    return "Its bloat finding, or that of its partitioned index, is snoozed or dismissed. Restore the finding to let the policy rebuild it.";
  return maxIndexBytes !== null && (target.sizeBytes ?? 0) > maxIndexBytes
    ? `It is larger than the size limit of ${formatBytes(maxIndexBytes)}.`
    : null;
}

/** Why the policy, as it is now, no longer allows an operation that it started. Null if it does. */
export function whyRevoked(
  operation: PolicyOperation,
  policy: Policy | null,
  limits: Limits,
  now: Date,
): string | null {
  if (!policy) return "The policy was turned off.";
  if (policy.dryRun && !operation.isDryRun) return "The policy was made a dry run.";
  if (operation.isServerPaused) return "The server was paused.";
  if (!operation.isWatched) return "Its database is no longer watched.";
  // At its own stop time, the window guard ends it.
  if (now < operation.stopAt && !isWithin(policy.window, now))
    return "The policy's window was changed, and is closed.";
  return whyExcluded(operation, policy, limits);
}

/** Every test but the forecast, which is expensive. Null if nothing speaks against a rebuild. */
export function whySkipped(
  candidate: PolicyCandidate,
  policy: Policy,
  limits: Limits,
  opensAt: Date,
  now: Date,
): string | null {
  const { source, isExclusion, isDeferrable, rebuiltAt, triedAt, chosenAt, lastReason } = candidate;
  if (isExclusion) return "An exclusion constraint cannot be rebuilt concurrently.";
  if (isDeferrable)
    return "It enforces a deferrable constraint, which some PostgreSQL releases cannot safely rebuild concurrently, so the policy skips it.";
  const excluded = whyExcluded(candidate, policy, limits);
  if (excluded) return excluded;
  if (candidate.isToBeDropped)
    return "A finding advises dropping it, which reclaims more than a rebuild. Dismiss that finding to let the policy rebuild it.";
  if (source === "estimate")
    return "Its bloat is only an estimate, and a policy rebuilds only measured indexes.";
  if (chosenAt && chosenAt >= opensAt)
    return `It was already tried in this window. ${lastReason ?? ""}`.trim();
  const lastMs = Math.max(rebuiltAt?.getTime() ?? 0, triedAt?.getTime() ?? 0);
  const leftMs = lastMs + policy.coolDownDays * DAY_MS - now.getTime();
  // A cool-down that ends before the next window opens keeps nothing out of it.
  return leftMs > Math.max(0, opensAt.getTime() - now.getTime())
    ? `It was rebuilt or tried recently. Its cool-down ends in ${formatSpan(leftMs)}.`
    : null;
}

/** Whether it was turned down for a reason that says nothing about the next index. */
function isIndexRefusal({ status, reason, checks }: PolicyAttempt): boolean {
  if (status === "failed") return checks === null && reason?.includes(INDEX_IS_GONE) === true;
  const failures = (checks ?? []).filter((check) => check.status === "failed");
  return status === "refused" && failures.length > 0 && failures.every((check) => check.isIndexSpecific);
}

/** How many more rebuilds the cap allows, after a window's attempts. */
export function turnsLeft({ maxPerWindow }: Policy, attempts: PolicyAttempt[]): number {
  const counted = attempts.filter((attempt) => attempt.status !== "refused" && !isIndexRefusal(attempt));
  return Math.max(0, maxPerWindow - counted.length);
}

/** So many in a row probably share a cause, such as a login that owns nothing. Each sends an alert. */
const MOST_REFUSALS_IN_A_ROW = 10;
const BACK_OFF_MS = 15 * 60_000;

/**
 * What refused or stopped the last rebuild, such as lag, would most likely do the same to the next, unless it was
 * about that index alone or the settings have changed since. `attempts` are oldest first.
 */
export function isBackingOff(attempts: PolicyAttempt[], settingsChangedAt: Date | null, now: Date): boolean {
  const last = attempts.at(-1);
  if (!last?.finishedAt || last.status === "succeeded" || last.status === "reported") return false;
  if (settingsChangedAt && settingsChangedAt > last.queuedAt) return false;
  const inARow = attempts.length - 1 - attempts.findLastIndex((attempt) => !isIndexRefusal(attempt));
  if (isIndexRefusal(last) && inARow % MOST_REFUSALS_IN_A_ROW !== 0) return false;
  const [finishedMs, nowMs] = [last.finishedAt.getTime(), now.getTime()];
  return nowMs - finishedMs < BACK_OFF_MS && !isInFuture(finishedMs, nowMs);
}

/** Nobody reads the warnings of a policy's rebuild, so these two refuse it. */
export function policyFaults(
  indexes: CatalogIndex[],
  { disks }: ServerConditions,
  { includeUnique }: Pick<Policy, "includeUnique">,
  { maxIndexBytes }: Limits,
): SafetyCheck[] {
  return [
    !includeUnique && indexes.some(({ isUnique }) => isUnique) && UNIQUE,
    !disks && maxIndexBytes === null && NO_DISK_GUARD,
  ].filter((check) => check !== false);
}
