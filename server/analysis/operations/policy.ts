import { formatBytes } from "../../format/quantities.ts";
import { formatSpan } from "../../format/times.ts";
import type { CatalogIndex } from "../../model/catalog.ts";
import { matchesPattern } from "../../model/database.ts";
import { type Hours, nextClosing, nextOpening } from "../../model/hours.ts";
import type { Limits, Policy, PolicyChoice } from "../../model/maintenance.ts";
import type { Source } from "../../model/measurement.ts";
import type { SafetyCheck } from "../../model/operation.ts";
import type { Situation } from "../../model/situation.ts";
import { DAY_MS } from "../../model/time.ts";
import { failed } from "./check.ts";

export const NO_DISK_GUARD = failed(
  "disk-guard",
  "Leafwatch cannot see this server's free disk, so a policy rebuilds nothing without a size limit.",
  "Set maxIndexBytes to a size that the disk has room for three times: the copy, its sort and its WAL.",
);

const UNIQUE = failed(
  "index",
  "It is unique, and rebuilding it can fail an application's INSERT … ON CONFLICT.",
  "Rebuild it by hand, or let the policy include unique indexes.",
);

export interface PolicyCandidate extends Omit<PolicyChoice, "skipReason"> {
  /** Its own, its table's, and those of their partitioned parents. */
  names: [schema: string, name: string][];
  source: Source;
  isUnique: boolean;
  isExclusion: boolean;
  isDeferrable: boolean;
  /** A user has snoozed or dismissed its bloat. */
  isSetAside: boolean;
  unchangedAt: Date | null;
  rebuiltAt: Date | null;
  /** The end of Leafwatch's last attempt that got past its checks. */
  triedAt: Date | null;
  /** When the policy last chose it, in its present mode. */
  chosenAt: Date | null;
}

/** The window that is open at that moment, or else the next. */
export function windowAround(hours: Hours, now: Date): { opensAt: Date; closesAt: Date } {
  const closesAt = nextClosing(hours, now);
  // A change of clocks can skip the gap between two windows.
  let opensAt = nextOpening(hours, new Date(closesAt.getTime() - 2.1 * DAY_MS));
  while (nextOpening(hours, opensAt) < closesAt) opensAt = nextOpening(hours, opensAt);
  return { opensAt, closesAt };
}

function findExclusion({ names, database }: PolicyCandidate, patterns: string[]): string | undefined {
  const spellings = names.flatMap(([schema, name]) => [
    name,
    `${schema}.${name}`,
    `${database}.${schema}.${name}`,
  ]);
  return patterns.find((pattern) => spellings.some((spelling) => matchesPattern(pattern, spelling)));
}

/** All but the forecast, which is dear. Null if nothing speaks against a rebuild. */
export function whySkipped(
  candidate: PolicyCandidate,
  policy: Policy,
  { maxIndexBytes }: Limits,
  opensAt: Date,
  now: Date,
): string | null {
  const { source, isExclusion, isDeferrable, isSetAside, rebuiltAt, triedAt, chosenAt } = candidate;
  const pattern = findExclusion(candidate, policy.exclude);
  if (pattern !== undefined) return `The pattern "${pattern}" excludes it.`;
  if (isExclusion) return "An exclusion constraint cannot be rebuilt concurrently.";
  if (isDeferrable)
    return "A deferrable constraint is not safe to rebuild on every release, and is left to you.";
  if (candidate.isUnique && !policy.includeUnique) return `${UNIQUE.summary} ${UNIQUE.fix}`;
  if (maxIndexBytes !== null && candidate.sizeBytes > maxIndexBytes)
    return `It is larger than the size limit of ${formatBytes(maxIndexBytes)}.`;
  if (source === "estimate") return "Its gain is only an estimate. A policy acts on measurements.";
  if (isSetAside) return "Its bloat finding is snoozed or dismissed.";
  if (chosenAt && chosenAt >= opensAt) return "It has had its turn in this window.";
  const lastMs = Math.max(rebuiltAt?.getTime() ?? 0, triedAt?.getTime() ?? 0);
  const leftMs = lastMs + policy.coolDownDays * DAY_MS - now.getTime();
  return leftMs > 0 ? `It was rebuilt or tried lately. Its cool-down has ${formatSpan(leftMs)} to go.` : null;
}

/** Nobody reads the warnings of a policy's rebuild, so these two refuse it. */
export function policyFaults(
  indexes: CatalogIndex[],
  { disks }: Situation,
  { includeUnique }: Pick<Policy, "includeUnique">,
  { maxIndexBytes }: Limits,
): SafetyCheck[] {
  return [
    !includeUnique && indexes.some(({ isUnique }) => isUnique) && UNIQUE,
    !disks && maxIndexBytes === null && NO_DISK_GUARD,
  ].filter((check) => check !== false);
}
