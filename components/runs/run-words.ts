import { formatCount, formatCounted } from "@/server/platform/format/quantities.ts";
import { doneCount, RUN_KIND_TRAITS, type Run, type TableTally } from "@/server/runs/model.ts";

export const PLURALS = { index: "indexes", statement: "statements", table: "tables", database: "databases" };

/** What its counts are of. */
export function nounOf({ kind }: Run): "index" | "statement" {
  return kind === "advisor" ? "statement" : "index";
}

function collectsUsageOnly({ kind, usageOnly }: Run): boolean {
  return usageOnly && !RUN_KIND_TRAITS[kind].needsScannedNode;
}

export function describeKind(run: Run): string {
  if (run.indexId === null && collectsUsageOnly(run)) return "Usage only";
  const label = RUN_KIND_TRAITS[run.kind][run.indexId === null ? "label" : "indexLabel"];
  return run.exact ? `${run.kind === "integrity" ? "Full" : "Exact"} ${label.toLowerCase()}` : label;
}

function refusedDatabaseCount({ skips }: Run): number {
  return skips.reduce((sum, { kind, count }) => sum + (kind === "database" ? count : 0), 0);
}

function describeMeasured(run: Run): string {
  if (collectsUsageOnly(run) && run.status === "succeeded") return "Usage collected";
  const noun = nounOf(run);
  return `${formatCounted(run.measuredCount, noun, PLURALS[noun])} ${RUN_KIND_TRAITS[run.kind].doneWord}`;
}

function describeOmitted({ unchangedCount, postponedCount, skippedCount }: TableTally): string[] {
  const counts = { unchanged: unchangedCount, postponed: postponedCount, skipped: skippedCount };
  return Object.entries(counts).flatMap(([word, count]) =>
    count > 0 ? `${formatCount(count)} ${word}` : [],
  );
}

export function describeCounts(run: Run): string {
  const refusedCount = refusedDatabaseCount(run);
  const ofIndexes = [describeMeasured(run), ...describeOmitted(run)];
  if (refusedCount > 0) ofIndexes.push(`${formatCounted(refusedCount, "database")} refused`);
  const { tables } = run;
  const ofTables = [`${formatCounted(tables.measuredCount, "table")} measured`, ...describeOmitted(tables)];
  const hasTables = tables.measuredCount > 0 || ofTables.length > 1;
  return `${ofIndexes.join(", ")}${hasTables ? `; ${ofTables.join(", ")}` : ""}`;
}

export function describeProgress(run: Run): string {
  if (run.cancelRequested) return "Cancelling…";
  if (run.status === "queued") return "Waiting for its turn…";
  if (run.kind === "advisor" && run.current) return `Planning ${run.current.name}`;
  if (!run.totalCount) return run.current ? `Reading ${run.current.name}` : "Connecting and listing indexes…";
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
