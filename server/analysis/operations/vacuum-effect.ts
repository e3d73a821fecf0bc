import { describeHolder } from "../../catalog/format/horizon.ts";
import type { DeadTupleCounts, Horizon } from "../../catalog/model/horizon.ts";
import type { Step } from "../../maintenance/model/operation.ts";
import { formatCount, formatCounted } from "../../platform/format/quantities.ts";

export interface VacuumState {
  /** Null if the server does not count. */
  counts: DeadTupleCounts | null;
  /** Null if the server would not tell. */
  horizon: Horizon | null;
}

/** Both the counters and a sampled scan are estimates, so a smaller fall than this is none. */
const UNCHANGED_SHARE = 0.95;
const NOTHING = "VACUUM removed nothing.";

/** Null if nothing held the horizon back, since VACUUM then removes all that was dead when it began. */
function describeCause(horizon: Horizon | null): string | null {
  if (!horizon) return "The server would not say what holds the xmin horizon back.";
  const { holder, at } = horizon;
  return (
    holder &&
    `${describeHolder(holder, at)}${holder.since ? "," : ""} held the xmin horizon back. Run VACUUM again once that has ended.`
  );
}

/** What to tell of a VACUUM that ran to its end and did little or nothing. Null if it did its work. */
export function explainFutileVacuum(steps: Step[], before: VacuumState, after: VacuumState): string | null {
  const shares = steps.flatMap((step) => {
    const [was, is] = [step.before.deadEntryPercent, step.after?.deadEntryPercent ?? null];
    return was && is !== null ? is / was : [];
  });
  const hasCleanedIndex = shares.some((share) => share < UNCHANGED_SHARE);
  const cause = describeCause(before.horizon?.holder ? before.horizon : after.horizon);
  if (!before.counts || !after.counts)
    return cause && shares.length > 0 && !hasCleanedIndex ? `${NOTHING} ${cause}` : null;

  const [found, left] = [before.counts.deadTuples, after.counts.deadTuples];
  if (found === 0 && left === 0 && !hasCleanedIndex)
    return `${NOTHING} The table's statistics showed no dead tuples to remove.`;
  const survivors = left - (after.counts.updatesAndDeletes - before.counts.updatesAndDeletes);
  if (!cause || survivors <= found / 2) return null;
  if (survivors >= UNCHANGED_SHARE * found && !hasCleanedIndex)
    return `${NOTHING} It had to leave ${formatCounted(left, "dead tuple")}. ${cause}`;
  return `VACUUM had to leave ${formatCount(left)} of about ${formatCounted(Math.max(found, left), "dead tuple")}. ${cause}`;
}
