import { formatCount, formatCounted } from "@/server/platform/format/quantities.ts";
import { doneCount, type Run } from "@/server/runs/model.ts";

const DONE_WORDS: Record<Run["kind"], string> = { snapshot: "measured", timing: "timed", probe: "probed" };

export function describeKind({ kind, exact, indexId, usageOnly }: Run): string {
  if (kind === "timing") return indexId === null ? "Timing" : "Timing of one index";
  if (kind === "probe") return "Probe of one index";
  if (indexId !== null) return exact ? "Exact scan of one index" : "Scan of one index";
  if (usageOnly) return "Usage only";
  return exact ? "Exact snapshot" : "Snapshot";
}

function refusedDatabaseCount({ skips }: Run): number {
  return skips.reduce((sum, { kind, count }) => sum + (kind === "database" ? count : 0), 0);
}

function describeMeasured({ kind, usageOnly, measuredCount, status }: Run): string {
  if (usageOnly && kind === "snapshot" && status === "succeeded") return "Usage collected";
  return `${formatCounted(measuredCount, "index", "indexes")} ${DONE_WORDS[kind]}`;
}

export function describeCounts(run: Run): string {
  const refusedCount = refusedDatabaseCount(run);
  return [
    describeMeasured(run),
    run.unchangedCount > 0 && `${formatCount(run.unchangedCount)} unchanged`,
    run.postponedCount > 0 && `${formatCount(run.postponedCount)} postponed`,
    run.skippedCount > 0 && `${formatCount(run.skippedCount)} skipped`,
    refusedCount > 0 && `${formatCounted(refusedCount, "database")} refused`,
  ]
    .filter(Boolean)
    .join(", ");
}

export function describeProgress(run: Run): string {
  if (run.cancelRequested) return "Cancelling…";
  if (run.status === "queued") return "Waiting for its turn…";
  if (!run.totalCount) return "Connecting and listing indexes…";
  const fraction = run.current?.fraction ?? null;
  const share = fraction === null ? "" : ` (${Math.floor(100 * fraction)}%)`;
  if (run.indexId !== null && run.current) return `Reading ${run.current.name}${share}`;
  const counts = `${formatCount(doneCount(run))} of ${formatCount(run.totalCount)} done`;
  return run.current ? `${counts}, reading ${run.current.name}${share}` : counts;
}

export function percentDone(run: Run): number | undefined {
  if (!run.totalCount) return undefined;
  const done = doneCount(run) + (run.current?.fraction ?? 0);
  return Math.min(100, Math.round((100 * done) / run.totalCount));
}

export function durationMs({ startedAt, finishedAt }: Run): number | null {
  return startedAt && finishedAt ? Date.parse(finishedAt) - Date.parse(startedAt) : null;
}
