import { formatCount, formatDuration, formatRatio, formatShare } from "../platform/format/quantities.ts";
import { BUFFER_STATE_LABELS, type Comparison, type TimingTotal } from "./model.ts";

/** "94% fewer read calls". Null where they were not counted, or a side read nothing, which is the cache's doing. */
function formatSavedCalls({ onReadCalls: on, offReadCalls: off }: Comparison): string | null {
  if (!on || !off) return null;
  if (on >= off) return "no fewer read calls";
  return `${formatShare(off - on, off)} fewer read calls`;
}

function formatOutcome({ verdict, onMs, offMs }: Comparison): string {
  if (verdict === "faster") return `a ${formatRatio(offMs / onMs)} speed-up`;
  if (verdict === "slower") return `streaming is slower here, taking ${formatRatio(onMs / offMs)} as long`;
  return verdict === "no-difference" ? "a difference within the noise" : "too few pairs to tell them apart";
}

/** One sentence for an index and for a server. `subject` is such as "these 6 indexes (142 MB)". */
export function describeComparison(subject: string, comparison: Comparison): string {
  const { onMs, offMs, onReadCalls, offReadCalls } = comparison;
  const times = `${formatDuration(onMs)} with streaming and ${formatDuration(offMs)} without`;
  const saved = formatSavedCalls(comparison);
  const joint = comparison.verdict === "slower" ? "though with" : "with";
  const calls = saved
    ? `, ${joint} ${saved} (${formatCount(onReadCalls)} against ${formatCount(offReadCalls)})`
    : "";
  return `Reading ${subject} takes ${times}: ${formatOutcome(comparison)}${calls}.`;
}

export function formatRatioRange({ low, high }: { low: number; high: number }): string {
  return `${formatRatio(low)} to ${formatRatio(high)}`;
}

/** Why a comparison has no read calls. Null if it has. Only PostgreSQL 18 and later have an `io_method`. */
export function explainUncountedCalls({
  onReadCalls,
  ioMethod,
}: Comparison & { ioMethod: string | null }): string | null {
  if (onReadCalls !== null) return null;
  return ioMethod === null
    ? "Read calls are unknown, because PostgreSQL counts them only from version 18."
    : "Read calls are unknown, because the server's counters could not be matched to these scans.";
}

/** Timings are added up only if they agree in both. */
export function formatConditions({
  bufferState,
  ioMethod,
}: Pick<TimingTotal, "bufferState" | "ioMethod">): string {
  return BUFFER_STATE_LABELS[bufferState] + (ioMethod ? `, io_method = ${ioMethod}` : "");
}
