import { formatCount, formatCounted, formatShare, UNKNOWN } from "@/server/platform/format/quantities.ts";
import type { RangeProbe } from "@/server/probes/model.ts";

/** A smaller difference may come from the choice of stretches. */
const NOTABLE_RATIO = 1.15;
/** Extra jumps as a share of the leaves read. Even a fresh index comes near this, if its keys are wide. */
const NOTABLE_EXTRA_JUMPS = 0.2;

export function formatPerThousand(count: number | null): string {
  if (count === null) return UNKNOWN;
  if (count > 0 && count < 0.05) return "<0.1";
  return count < 99.95 ? count.toFixed(1) : formatCount(Math.round(count));
}

export function describeCost(probe: RangeProbe): string {
  const { leavesPerThousand: leaves, rebuiltLeavesPerThousand: rebuiltLeaves } = probe;
  if (leaves === null || rebuiltLeaves === null) {
    if (probe.entries > 0) return "Every entry that the probe met belongs to a dead tuple.";
    return probe.isWhole ? "The index has no live entries." : "The probe met no live entries.";
  }
  const ratio = leaves / rebuiltLeaves;
  const jumps = probe.jumpsPerThousand ?? 0;
  const isScattered = jumps - (probe.rebuiltJumpsPerThousand ?? 0) >= NOTABLE_EXTRA_JUMPS * leaves;
  const jumping = `${formatShare(jumps, leaves)} of its steps jump to another part of the file`;
  if (ratio >= NOTABLE_RATIO) {
    const cost = `A range scan reads ${formatPerThousand(ratio)}× as many leaf pages as it would after a rebuild`;
    return isScattered ? `${cost}, and ${jumping}.` : `${cost}.`;
  }
  return isScattered
    ? `A rebuild would save a range scan few leaf pages or none, but ${jumping}.`
    : "A rebuild would save a range scan few leaf pages or none.";
}

export function describeCoverage({
  isWhole,
  stretchCount,
  leafPages,
  entries,
  liveEntries,
}: RangeProbe): string {
  const walked = formatCounted(leafPages, "leaf page");
  const where = isWhole ? `the whole index, ${walked}` : `${walked} in ${stretchCount} key ranges`;
  if (liveEntries === null || entries === 0) return where;
  const dead = formatShare(entries - liveEntries, entries);
  return `${where}; ${dead} dead of ${formatCounted(entries, "entry", "entries")} checked`;
}
