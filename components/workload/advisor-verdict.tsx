import type { ReactNode } from "react";
import {
  formatBytes,
  formatCounted,
  formatShare,
  withUnbrokenSizes,
} from "@/server/platform/format/quantities.ts";
import { sumOf } from "@/server/platform/model/sums.ts";
import type { Advice, AdvisedDatabase } from "@/server/workload/model.ts";
import { Age } from "../ui/time.tsx";
import { Verdict } from "../ui/verdict.tsx";
import { describeWindow, formatWorkloadShare } from "./workload-words.ts";

export function totalMsOf(databases: AdvisedDatabase[]): number {
  return sumOf(databases, ({ totalMs }) => totalMs);
}

function describeSuggestions({ suggestionTotals: { count, savedMs, sizeBytes }, databases }: Advice): string {
  const wholeMs = totalMsOf(databases);
  const indexes = formatCounted(count, "new index", "new indexes");
  return withUnbrokenSizes(
    `${indexes}${sizeBytes === null ? "" : ` of ${formatBytes(sizeBytes)}`} would save about ${formatShare(Math.min(wholeMs, savedMs), wholeMs)} of the statements' time.`,
  );
}

function headlineOf(advice: Advice): string {
  const { suggestionTotals, databases, unplannedPercent } = advice;
  if (suggestionTotals.count > 0) return describeSuggestions(advice);
  const isPartial = advice.nodes.some(({ isOn, problem }) => !isOn || problem);
  if (sumOf(databases, ({ statementCount }) => statementCount) === 0)
    return isPartial
      ? "It is unknown whether an index is missing, since no statements could be read."
      : "There were no statements to advise on.";
  if (unplannedPercent === null || unplannedPercent < 5)
    return `No new index is worth its cost${isPartial ? " for the statements that could be read" : ""}.`;
  return unplannedPercent > 99.5
    ? "It is unknown whether an index is missing, since the workload could not be planned."
    : `No new index is worth its cost in the ${formatWorkloadShare(100 - unplannedPercent)} of the workload that was planned.`;
}

export function AdvisorVerdict({ advice, maxBytes }: { advice: Advice; maxBytes: number | null }): ReactNode {
  const { advisedAt, databases, unplannedPercent, suggestionTotals } = advice;
  if (advice.window === null && advisedAt === null)
    return (
      <Verdict headline="No statements have been read yet.">
        {!advice.nodes.some(({ problem }) => problem) && "The next snapshot reads them."}
      </Verdict>
    );
  if (advisedAt === null)
    return <Verdict headline="The advisor has not run yet, so it is unknown whether an index is missing." />;
  const statements = formatCounted(
    sumOf(databases, ({ statementCount }) => statementCount),
    "statement",
  );
  const window = databases[0]?.window;
  const isEstimate = suggestionTotals.count > 0 && suggestionTotals.estimatedCount === suggestionTotals.count;
  return (
    <Verdict headline={headlineOf(advice)}>
      Advised <Age at={advisedAt} />, on {statements}
      {window && ` counted ${describeWindow(window)}`}.{" "}
      {Boolean(unplannedPercent) && `Not planned: ${formatWorkloadShare(unplannedPercent)} of their time. `}
      {maxBytes !== null &&
        `The storage budget is ${formatBytes(maxBytes)}, and may keep useful indexes out. `}
      {isEstimate && "The saving is an estimate. Leafwatch measures the real one after the build."}
    </Verdict>
  );
}
