import { hasUnwritableName, UNWRITABLE_NAME } from "../../format/sql-text.ts";
import { type CheckResults, isRaised } from "./subject.ts";

/** A finding's steps and their undo belong together, so one that cannot be written takes the others with it. */
export function withholdUnwritableAdvice(results: CheckResults): void {
  for (const finding of Object.values(results).filter(isRaised)) {
    const texts = finding.actions.flatMap(({ statement, undoStatement }) => [statement, undoStatement ?? ""]);
    if (!texts.some(hasUnwritableName)) continue;
    finding.actions = [];
    finding.cautions = [UNWRITABLE_NAME, ...finding.cautions];
  }
}
