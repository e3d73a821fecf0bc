import clsx from "clsx";
import type { ReactNode } from "react";
import { describeOutcome, formatComparison } from "@/server/lab/format/labels.ts";
import type { LabCell } from "@/server/lab/model/run.ts";

/** A cell with no result waits only while its run goes on. */
export function outcomeWord(cell: LabCell, isRunning: boolean): string {
  return cell.status === "waiting" && isRunning ? "waiting" : describeOutcome(cell);
}

/** All that is known of a cell's outcome, in a line. */
export function outcomeLine(cell: LabCell, isRunning: boolean): string {
  const word = outcomeWord(cell, isRunning);
  if (cell.skipReason !== null) return `${word}: ${cell.skipReason}`;
  return cell.ratio === null ? word : `${formatComparison(cell)}, ${word}`;
}

export function OutcomeWord({ cell, isRunning }: { cell: LabCell; isRunning: boolean }): ReactNode {
  const look = { faster: "font-medium text-good", slower: "font-medium text-danger" }[cell.verdict as string];
  return (
    <span className={clsx("whitespace-nowrap", look ?? "text-muted")}>{outcomeWord(cell, isRunning)}</span>
  );
}
