import { formatCount, formatCounted } from "@/server/platform/format/quantities.ts";
import { doneCount, RUN_KIND_TRAITS, type Run } from "@/server/runs/model.ts";

function collectsUsageOnly({ kind, usageOnly }: Run): boolean {
  return usageOnly && !RUN_KIND_TRAITS[kind].needsScannedNode;
}

export function describeKind(run: Run): string {
  if (run.indexId === null && collectsUsageOnly(run)) return "Usage only";
  const label = RUN_KIND_TRAITS[run.kind][run.indexId === null ? "label" : "indexLabel"];
  return run.exact ? `Exact ${label.toLowerCase()}` : label;
}

function refusedDatabaseCount({ skips }: Run): number {
  return skips.reduce((sum, { kind, count }) => sum + (kind === "database" ? count : 0), 0);
}

function describeMeasured(run: Run): string {
  if (collectsUsageOnly(run) && run.status === "succeeded") return "Usage collected";
  return `${formatCounted(run.measuredCount, "index", "indexes")} ${RUN_KIND_TRAITS[run.kind].doneWord}`;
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
