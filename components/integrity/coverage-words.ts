import type { Coverage } from "@/server/integrity/model.ts";
import { formatCount, formatCounted } from "@/server/platform/format/quantities.ts";

type Counted = Pick<Coverage, "total" | "full" | "sampled" | "corrupt" | "unchecked">;

export function countIndexes(count: number): string {
  return formatCounted(count, "index", "indexes");
}

export function passedCount({ full, sampled }: Counted): number {
  return full.indexCount + sampled.indexCount;
}

/** Names what has not been checked beside what has passed, so that unknown never reads as healthy. */
export function describeCoverage(coverage: Counted): string {
  const { total, corrupt, unchecked } = coverage;
  const passed = passedCount(coverage);
  const unknown = total.indexCount - passed - corrupt.indexCount;
  if (total.indexCount === 0) return "No valid index is known, so nothing has been checked for corruption.";
  if (unknown === total.indexCount)
    return unchecked.indexCount > 0
      ? "No index could be checked for corruption."
      : "No index has been checked for corruption yet.";
  const rest = unknown > 0 ? ` ${formatCounted(unknown, "has", "have")} not been checked.` : "";
  if (corrupt.indexCount > 0)
    return `Of ${countIndexes(total.indexCount)}, ${formatCounted(corrupt.indexCount, "is", "are")} corrupt and ${formatCount(passed)} passed.${rest}`;
  if (unknown > 0)
    return `No corruption was found in ${formatCount(passed)} of ${countIndexes(total.indexCount)}.${rest}`;
  return `No corruption was found in ${passed === 1 ? "its one index" : `any of its ${countIndexes(passed)}`}.`;
}
