import { overlooksDeadTuples, type RebuildEffect, rebuildEffect } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import { isEmptyIndex, summariseIndexGaps } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import {
  formatBytes,
  formatCounted,
  formatMarginPoints,
  formatPercent,
  formatShare,
  withMargin,
} from "@/server/platform/format/quantities.ts";
import type { Thresholds } from "@/server/thresholds/model.ts";

interface IndexVerdict {
  headline: string;
  details: string[];
}

const NEAR_FILL_FACTOR_POINTS = 2;
const FEW_LEAVES = 10;

function compareWithFillFactor(densityPercent: number, fillFactorPercent: number | null): string {
  const full = `Leaf density is ${formatPercent(densityPercent)}`;
  if (fillFactorPercent === null) return `${full}.`;
  const gap = densityPercent - fillFactorPercent;
  const relation =
    Math.abs(gap) < NEAR_FILL_FACTOR_POINTS
      ? "in line with"
      : `${Math.abs(gap).toFixed(1)} points ${gap < 0 ? "below" : "above"}`;
  return `${full}, ${relation} its fillfactor of ${fillFactorPercent}.`;
}

function describeFewLeaves({ leafPages }: Measurement): string | null {
  if (leafPages === null || leafPages >= FEW_LEAVES) return null;
  return `With only ${formatCounted(leafPages, "leaf page")}, density says little, because the last page is rarely full.`;
}

function describeRandomKeys(
  index: WatchedIndex,
  densityPercent: number,
  fragmentationPercent: number | null,
): string | null {
  const isDecayed = densityPercent < (index.fillFactorPercent ?? 0) - NEAR_FILL_FACTOR_POINTS;
  const isSettled =
    densityPercent >= 65 && densityPercent <= 75 && Math.abs((fragmentationPercent ?? 0) - 50) <= 10;
  return isDecayed && isSettled
    ? "If its keys are random, this is healthy: such indexes settle near 70% density and 50% fragmentation."
    : null;
}

function verdict(headline: string, ...details: (string | null)[]): IndexVerdict {
  return { headline, details: details.filter((detail) => detail !== null) };
}

function formatBloat({ changeBytes, marginBytes, sizeBytes }: RebuildEffect): string {
  return `${withMargin(changeBytes, marginBytes, formatBytes)} (${formatShare(changeBytes, sizeBytes)})`;
}

function describeEffect(effect: RebuildEffect, latest: Measurement): string {
  const { kind, changeBytes, sizeBytes, marginBytes } = effect;
  const sentence = {
    shrinks: `Bloat is ${formatBloat(effect)}`,
    grows: `A rebuild would grow this index by ${withMargin(changeBytes, marginBytes, formatBytes)}`,
    unchanged: `A rebuild would leave it at ${withMargin(sizeBytes, marginBytes, formatBytes)}`,
    unclear: `Any bloat is within the sample's margin of ± ${formatBytes(marginBytes)}`,
  }[kind];
  // Unchecked dead tuples can be most of an index, so the sentence must not stand without saying so.
  return `${sentence}${overlooksDeadTuples(latest) ? ", not counting dead tuples" : ""}.`;
}

/** Why the bloat has raised no finding. */
function describeThresholds(latest: Measurement, thresholds: Thresholds): string | null {
  const effect = rebuildEffect(latest);
  if (effect?.kind !== "shrinks") return null;
  const { changeBytes, marginBytes, sizeBytes } = effect;
  const { bloatPercent, bloatBytes, tinyBytes } = thresholds;
  if (sizeBytes < tinyBytes) return `An index under ${formatBytes(tinyBytes)} is too small to matter.`;
  const neededBytes = Math.max(bloatBytes, (sizeBytes * bloatPercent) / 100);
  const both = `both ${bloatPercent}% and ${formatBytes(bloatBytes)}`;
  if (changeBytes < neededBytes) return `A finding opens when it reaches ${both}.`;
  return changeBytes - marginBytes < neededBytes
    ? `Given its margin, that is not clearly past ${both}.`
    : null;
}

function describePendingList({ counts }: Measurement): string | null {
  const { pendingPages, pendingTuples } = counts ?? {};
  if (pendingPages === undefined || pendingTuples === undefined) return null;
  if (pendingPages === 0) return "Its pending list is empty.";
  return `Its pending list holds ${formatCounted(pendingTuples, "row")} in ${formatCounted(pendingPages, "page")}, which every search reads.`;
}

function describeRanges({ searchReadPercent, leastReadPercent, rangeCheck }: Measurement): string | null {
  if (searchReadPercent === null) return null;
  const position = rangeCheck?.keyPosition;
  const column = position ? ` of ${position === 1 ? "the first column" : `column ${position}`}` : "";
  return `A search for one value${column} reads ${formatPercent(searchReadPercent)} of the table, and would read ${formatPercent(leastReadPercent)} if the table were sorted.`;
}

function describeSize(index: WatchedIndex, { sizeBytes }: Measurement): string {
  return `This ${accessMethodOf(index).label} index takes ${formatBytes(sizeBytes)}`;
}

/** Free space is never left unexplained, since much of it beside a quiet verdict looks like a mistake. */
function describeFreeSpace({ freePercent, freeMarginPoints, rebuiltBytes }: Measurement): string | null {
  if (freePercent === null) return null;
  const margin = freeMarginPoints ? ` ${formatMarginPoints(freeMarginPoints)}` : "";
  const meaning =
    rebuiltBytes === null
      ? "A fresh build has free space too, so that alone does not tell how much is bloat."
      : "A fresh build has free space too, and the prediction allows for that.";
  return `${formatPercent(freePercent)}${margin} of its usable space is free. ${meaning}`;
}

function describeOtherKind(
  index: WatchedIndex,
  latest: Measurement,
  thresholds: Thresholds,
): (string | null)[] {
  return [
    accessMethodOf(index).isPredicted ? describeBloat(index, latest) : `${describeSize(index, latest)}.`,
    describeThresholds(latest, thresholds),
    describeFreeSpace(latest),
    describePendingList(latest),
    describeRanges(latest),
  ];
}

function describeBloat(index: WatchedIndex, latest: Measurement): string {
  const effect = rebuildEffect(latest);
  if (!effect) return `${describeSize(index, latest)}. Its bloat is unknown.`;
  if (latest.source !== "estimate") return describeEffect(effect, latest);
  return effect.kind === "shrinks"
    ? `Bloat is estimated at ${formatBloat(effect)}.`
    : `${describeSize(index, latest)}, and the estimate shows no bloat.`;
}

function describeLeaves(index: WatchedIndex, latest: Measurement): (string | null)[] {
  const { source, leafDensityPercent, leafFragmentationPercent } = latest;
  if (source === "estimate") return ["An estimate comes from the catalog, and reads no pages."];
  if (latest.isDensityImplied)
    return [`Its live rows imply a leaf density of ${formatPercent(leafDensityPercent)}.`];
  if (leafDensityPercent === null)
    return [
      source === "sampled"
        ? "The sample held no leaf page, so density is unknown."
        : "Its density is unknown.",
    ];
  return [
    compareWithFillFactor(leafDensityPercent, index.fillFactorPercent),
    describeFewLeaves(latest),
    describeRandomKeys(index, leafDensityPercent, leafFragmentationPercent),
  ];
}

/** What was found of bloat, and then what was not checked. */
function headlineOf(
  index: WatchedIndex,
  latest: Measurement,
  { heldBackCount, isCurrent }: VerdictInput,
): string {
  if (heldBackCount > 0)
    return `No open findings, but ${formatCounted(heldBackCount, "is", "are")} waiting, snoozed or dismissed.`;
  const effect = rebuildEffect(latest);
  const bloat = effect?.kind === "shrinks" ? "Bloat is below the threshold" : "No bloat found";
  // An index that is too small for a finding passes the check even when its bloat is unknown.
  const found = effect && index.checks.passed.includes("bloat") ? bloat : "No open findings";
  return `${found}${isCurrent ? "" : ", as of its last figures"}. ${summariseIndexGaps(index)}`;
}

interface VerdictInput {
  thresholds: Thresholds;
  /** Findings that are waiting, snoozed or dismissed. */
  heldBackCount: number;
  /** False while its server is failing, stale or no longer watches it. */
  isCurrent: boolean;
}

function measuredVerdict(index: WatchedIndex, latest: Measurement, input: VerdictInput): IndexVerdict {
  const headline = headlineOf(index, latest, input);
  if (!accessMethodOf(index).hasLeaves)
    return verdict(headline, ...describeOtherKind(index, latest, input.thresholds));
  if (isEmptyIndex(latest))
    return verdict(
      headline,
      "This index is empty. It has no leaf pages, and so no density or fragmentation.",
    );
  return verdict(
    headline,
    describeBloat(index, latest),
    describeThresholds(latest, input.thresholds),
    ...describeLeaves(index, latest),
  );
}

/** For an index with no open finding: why it is fine, or that this is unknown. */
export function indexVerdict(index: WatchedIndex, input: VerdictInput): IndexVerdict {
  if (index.droppedAt)
    return verdict("This index has been dropped.", "Its measurements from before the drop are kept here.");
  if (index.partitionCount === 0) return verdict("This index has no partitions, and so no pages.");
  if (!index.isValid && index.partitionCount) {
    return verdict(
      "This partitioned index is invalid.",
      "It becomes valid once every partition of its table has a valid index attached to it.",
    );
  }
  if (!index.isValid) {
    return verdict(
      "This index is invalid, so queries cannot use it.",
      "Either a concurrent build is still running, or one failed and left it behind. Leafwatch does not scan invalid indexes.",
    );
  }
  if (!index.latest) return verdict("This index has not been measured yet.");
  return measuredVerdict(index, index.latest, input);
}
