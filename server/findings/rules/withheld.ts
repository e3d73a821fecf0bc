import { hasUnwritableName, UNWRITABLE_NAME } from "../../platform/format/sql-text.ts";
import { copiesDeferrableKeyAsImmediate, mayCorruptConcurrentBuilds } from "../../platform/model/versions.ts";
import { DEFERRABLE_CAUTION } from "../format.ts";
import { type CheckResults, isRaised, type RuleContext, type Subject } from "./subject.ts";

const CONCURRENT_BUILD = /^(REINDEX|CREATE( UNIQUE)?) INDEX CONCURRENTLY /m;

export function whyUnsafe(
  statements: string[],
  subject: Subject | null,
  { conditions }: { conditions: { versionNumber: number } | null },
): string | null {
  if (statements.some(hasUnwritableName)) return UNWRITABLE_NAME;
  if (!statements.some((statement) => CONCURRENT_BUILD.test(statement))) return null;
  const versionNumber = conditions?.versionNumber ?? 0;
  if (mayCorruptConcurrentBuilds(versionNumber))
    return "No statement is given: on PostgreSQL 14.0 to 14.3, building an index concurrently can corrupt it. Update the server first.";
  return subject?.structure.isDeferrable && copiesDeferrableKeyAsImmediate(versionNumber)
    ? `No statement is given. ${DEFERRABLE_CAUTION} Run a plain REINDEX in a maintenance window.`
    : null;
}

/** A finding's steps and their undo belong together, so one that is unsafe takes the others with it. */
export function withholdUnsafeAdvice(subject: Subject, results: CheckResults, context: RuleContext): void {
  for (const finding of Object.values(results).filter(isRaised)) {
    const statements = finding.actions.flatMap(({ statement, undoStatement }) => [
      statement,
      undoStatement ?? "",
    ]);
    const reason = whyUnsafe(statements, subject, context);
    if (!reason) continue;
    finding.actions = [];
    finding.cautions = [reason, ...finding.cautions];
  }
}
