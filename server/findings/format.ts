import { type UnscannedIndexes, windowMs } from "../catalog/model/table-counts.ts";
import { formatBytes, formatCount, formatCounted, formatNames } from "../platform/format/quantities.ts";
import { formatSpan } from "../platform/format/times.ts";
import {
  type Action,
  blindSpots,
  type Finding,
  type FindingCounts,
  type FindingKind,
  type FindingState,
  type FindingSubject,
  type FindingTotals,
  type Gap,
  INDEX_FINDING_KINDS,
  SEVERITIES,
  type Severity,
  type Verdict,
} from "./model.ts";

export const FINDING_KIND_LABELS: Record<FindingKind, string> = {
  bloat: "Bloat",
  "dead-entries": "Dead entries",
  "dead-edge": "Dead edge",
  fragmented: "Fragmented",
  unused: "Unused",
  duplicate: "Duplicate",
  redundant: "Redundant",
  invalid: "Invalid",
  "gin-pending": "Pending list",
  "low-recall": "Low recall",
  "brin-overlap": "BRIN overlap",
  corrupt: "Corrupt",
  "collation-changed": "Collation changed",
  "table-bloat": "Table bloat",
  "damaged-table": "Damaged table",
  "checksum-failures": "Checksum failures",
  "collation-version": "Collation version",
  "blocks-hot": "Blocks HOT",
  "unindexed-foreign-key": "Unindexed foreign key",
  "missing-index": "Missing index",
};

export const SEVERITY_LABELS: Record<Severity, string> = {
  critical: "Critical",
  warning: "Warning",
  info: "Info",
};

export const FINDING_STATE_LABELS: Record<FindingState, string> = {
  open: "Open",
  waiting: "Waiting",
  snoozed: "Snoozed",
  dismissed: "Dismissed",
  closed: "Closed",
};

export function totalFindings(counts: FindingCounts): number {
  return counts.critical + counts.warning + counts.info;
}

/** "1 critical", "2 warnings", "3 info". */
export function formatSeverityCount(severity: Severity, count: number): string {
  return severity === "warning" ? formatCounted(count, "warning") : `${formatCount(count)} ${severity}`;
}

/** "1 critical and 2 warnings". Empty without any. */
export function formatFindingCounts(counts: FindingCounts): string {
  const present = SEVERITIES.filter((severity) => counts[severity] > 0);
  return formatNames(
    present.map((severity) => formatSeverityCount(severity, counts[severity])),
    SEVERITIES.length,
  );
}

/** 'snoozed until 2027-01-07, with the note "Refills in March"'. */
export function formatTriage({
  state,
  snoozedUntil,
  isDismissed,
  note,
}: Pick<Finding, "state" | "snoozedUntil" | "isDismissed" | "note">): string {
  const triage = snoozedUntil
    ? `snoozed until ${snoozedUntil.slice(0, 10)}`
    : isDismissed
      ? "dismissed"
      : state;
  return `${triage}${note ? `, with the note "${note}"` : ""}`;
}

function formatIndexes(count: number): string {
  return formatCounted(count, "index", "indexes");
}

/** "30 MB is reclaimable: 20 MB by rebuilding 2 indexes and 10 MB by dropping 1 index." Null if nothing is. */
export function formatReclaimable(totals: FindingTotals): string | null {
  const { reclaimableBytes, rebuildCount, rewriteCount, dropCount, estimatedCount } = totals;
  const ways = [
    { count: rebuildCount, bytes: totals.rebuildBytes, how: `by rebuilding ${formatIndexes(rebuildCount)}` },
    {
      count: rewriteCount,
      bytes: totals.rewriteBytes,
      how: `by rewriting ${formatCounted(rewriteCount, "table")}`,
    },
    { count: dropCount, bytes: totals.dropBytes, how: `by dropping ${formatIndexes(dropCount)}` },
  ].filter(({ count }) => count > 0);
  if (!ways[0]) return null;
  const total = `${estimatedCount > 0 ? "About " : ""}${formatBytes(reclaimableBytes)} is reclaimable`;
  if (ways.length === 1) return `${total} ${ways[0].how}.`;
  const parts = ways.map(({ bytes, how }) => `${formatBytes(bytes)} ${how}`);
  return `${total}: ${formatNames(parts, parts.length)}.`;
}

/** What that total takes in and leaves out, in sentences. */
export function explainReclaimable(totals: FindingTotals): string[] {
  const { rebuildCount, dropCount, estimatedCount, bloatedDropCount, unknownSizeCount, noSpaceCount } =
    totals;
  const hasTotal = rebuildCount + totals.rewriteCount + dropCount > 0;
  return [
    estimatedCount > 0 && `The bloat of ${formatIndexes(estimatedCount)} is an estimate.`,
    bloatedDropCount > 0 &&
      `${formatCounted(bloatedDropCount, "bloated index is", "bloated indexes are")} counted only as ${bloatedDropCount === 1 ? "a drop" : "drops"}.`,
    unknownSizeCount > 0 &&
      `${formatCounted(unknownSizeCount, "index to drop is", "indexes to drop are")} of unknown size, and not counted.`,
    hasTotal &&
      noSpaceCount > 0 &&
      `${formatCounted(noSpaceCount, "finding frees", "findings free")} no space.`,
    hasTotal && "Bloat that has no open finding is not counted.",
  ].filter((sentence) => sentence !== false);
}

/** Whether an action is to be taken instead of an earlier one, and not after it. */
export function isOtherChoice(action: Action, actions: readonly Action[]): boolean {
  return action.isAlternative && action !== actions.find(({ isAlternative }) => isAlternative);
}

type Named = Pick<FindingSubject, "schema" | "name">;

/** "public.orders", or a database's name. */
export function formatSubject({ schema, name }: Named): string {
  return schema === null ? name : `${schema}.${name}`;
}

/** "public.orders in shop", or "the database shop". */
export function formatSubjectInDatabase(subject: Named & { database: string }): string {
  return `${subject.schema === null ? "the database" : `${formatSubject(subject)} in`} ${subject.database}`;
}

// The words of a verdict, the same on every page and in every command, report and alert.

const CHECK_NAMES: Record<FindingKind, string> = {
  bloat: "bloat",
  "dead-entries": "dead entries",
  "dead-edge": "dead edges",
  fragmented: "fragmentation",
  unused: "usage",
  duplicate: "duplicates",
  redundant: "redundancy",
  invalid: "validity",
  "gin-pending": "pending list",
  "low-recall": "recall",
  "brin-overlap": "range overlap",
  corrupt: "corruption",
  "collation-changed": "collations",
  "table-bloat": "bloat",
  "damaged-table": "damaged pages",
  "checksum-failures": "checksums",
  "collation-version": "collation versions",
  "blocks-hot": "effect on HOT updates",
  "unindexed-foreign-key": "foreign keys",
  "missing-index": "missing indexes",
};

export const NEVER_CHECKED =
  "No check for corruption has been made. Start one on the server's Integrity tab, or run leafwatch verify.";

/** Where no index at all has been checked for it. */
export const CORRUPTION: Gap = {
  ...{ scope: "product", subject: "Corruption", examples: [], serverId: null },
  ...{ reason: NEVER_CHECKED, isBlindSpot: false, isCorruption: true },
};

/** "bloat and dead entries". */
export function listChecks(kinds: FindingKind[]): string {
  if (kinds.length === INDEX_FINDING_KINDS.length) return "everything";
  return formatNames(
    kinds.map((kind) => CHECK_NAMES[kind]),
    kinds.length,
  );
}

/** The same, to start a sentence. */
export function formatChecks(kinds: FindingKind[]): string {
  return listChecks(kinds).replace(/^./, (first) => first.toUpperCase());
}

export function formatGapExamples({ examples }: Gap): string {
  return examples.length > 0 ? ` (${examples.join(", ")})` : "";
}

/** "Bloat of public.orders_tags: Not measured yet." */
export function formatGap(gap: Gap): string {
  return `${gap.subject}${formatGapExamples(gap)}: ${gap.reason}`;
}

/** What of corruption was not checked. Null if all was. */
function nameCorruptionGap(notChecked: readonly Gap[]): string | null {
  const gaps = notChecked.filter(({ isCorruption }) => isCorruption);
  if (gaps.length === 0) return null;
  return gaps.some(({ scope }) => scope === "product") ? "corruption" : "corruption in some indexes";
}

/** Whether corruption was checked, in a sentence. */
export function summariseCorruption(notChecked: readonly Gap[]): string {
  const gap = nameCorruptionGap(notChecked);
  return gap ? `Not checked: ${gap}.` : "Every index has been checked for corruption.";
}

/** The known limits in a line: "Not checked: corruption and 2 more." */
export function summariseLimits(notChecked: readonly Gap[]): string {
  const count = notChecked.filter(({ isBlindSpot, isCorruption }) => !isBlindSpot && !isCorruption).length;
  if (count === 0) return summariseCorruption(notChecked);
  const gap = nameCorruptionGap(notChecked);
  return gap
    ? `Not checked: ${formatNames([gap], 1, count + 1)}.`
    : `${summariseCorruption(notChecked)} Not checked: ${formatCounted(count, "other thing")}.`;
}

export function formatWaiting({ waitingCount }: Verdict): string | null {
  return waitingCount > 0
    ? `${formatCounted(waitingCount, "finding is", "findings are")} waiting to open`
    : null;
}

/** The headline where no finding is open. */
export function formatQuiet(verdict: Verdict, opening = "No open findings"): string {
  const doubts = [
    blindSpots(verdict.notChecked).length > 0 && "not everything could be checked",
    formatWaiting(verdict),
  ];
  const told = doubts.filter(Boolean).join(", and ");
  return `${opening}${told && `, but ${told}`}.`;
}

/** What the counters behind a list of indexes without scans cover. */
export function describeCounterWindow(list: Omit<UnscannedIndexes, "indexes">): string {
  const { since, wasReset, uncountedStandbys } = list;
  const spanMs = windowMs(list);
  const start = `${since?.slice(0, 16).replace("T", " ")} UTC`;
  const window =
    spanMs === null
      ? "How far back the counters go is unknown."
      : wasReset
        ? `The counters cover the ${formatSpan(spanMs)} since their reset at ${start}.`
        : `The counters cover at most ${formatSpan(spanMs, Math.ceil)}: the server's statistics began at ${start}.`;
  if (uncountedStandbys === null) return `${window} Standbys may have further scans.`;
  return uncountedStandbys > 0
    ? `${window} Scans on ${formatCounted(uncountedStandbys, "standby", "standbys")} are not counted.`
    : window;
}

export const UNSCANNED_LIMITS =
  "This is no advice to drop: an index may be younger than the counters, or serve a rare job. Indexes that enforce a constraint or support a foreign key are left out.";

export const DEFERRABLE_CAUTION =
  "The index enforces a deferrable constraint. Before PostgreSQL 18.6, a concurrent rebuild may check the constraint immediately, which makes valid statements fail.";
export const UPSERT_CAUTION =
  "The index is unique. While the new copy is swapped in, concurrent INSERT … ON CONFLICT statements for the same key can fail with a duplicate key error.";
export const NO_OPERATION_ON_CATALOGS =
  "Leafwatch runs no operation on a system catalog, whose indexes PostgreSQL cannot rebuild concurrently.";
export const TIMESCALEDB_CATALOG_CAUTION =
  "The index is part of TimescaleDB's catalog. A concurrent rebuild changes its OID, which makes open sessions fail.";
