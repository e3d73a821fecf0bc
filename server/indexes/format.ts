import type { Figures } from "../catalog/model/figures.ts";
import { CORRUPTION, formatChecks, formatQuiet, listChecks, totalFindings } from "../findings/format.ts";
import {
  blindSpotsFirst,
  type Finding,
  type FindingCounts,
  type FindingSubject,
  type Gap,
  INDEX_FINDING_KINDS,
  type IndexChecks,
  type Verdict,
} from "../findings/model.ts";
import { formatCount } from "../platform/format/quantities.ts";
import type { WatchedIndex } from "./model.ts";

/** A sample can miss the few leaves of a drained index, so only a full scan shows that there are none. */
export function isEmptyIndex({ leafPages, source }: Pick<Figures, "leafPages" | "source">): boolean {
  return leafPages === 0 && source !== "sampled";
}

/** A TOAST index is listed under the table that it serves, which lives in some other schema. */
export function formatTable({
  schema,
  tableSchema,
  table,
}: Pick<FindingSubject, "schema" | "tableSchema" | "table">): string {
  return `${schema === "pg_toast" ? "TOAST of " : ""}${tableSchema}.${table}`;
}

/** Checks that were stored before corruption was one of them do not name it, and nor do an invalid index's. */
export function isVerified({ passed, notChecked, isCorrupt }: IndexChecks): boolean {
  return (
    passed.includes("corrupt") ||
    (isCorrupt === true && !notChecked.some(({ kinds }) => kinds.includes("corrupt")))
  );
}

/** What was not checked of one index, apart from any trouble of its server. */
export function indexGaps({ checks }: Pick<WatchedIndex, "checks">): Gap[] {
  const own = checks.notChecked.map(
    ({ kinds, ...why }): Gap => ({
      scope: "indexes",
      subject: formatChecks(kinds),
      examples: [],
      serverId: null,
      ...why,
    }),
  );
  const isNamed = isVerified(checks) || checks.notChecked.some(({ kinds }) => kinds.includes("corrupt"));
  return blindSpotsFirst(isNamed ? own : [...own, CORRUPTION]);
}

/** "Not checked: bloat, usage and corruption.", or "No corruption found." */
export function summariseIndexGaps({ checks }: Pick<WatchedIndex, "checks">): string {
  const missed = INDEX_FINDING_KINDS.filter((kind) =>
    kind === "corrupt" ? !isVerified(checks) : checks.notChecked.some(({ kinds }) => kinds.includes(kind)),
  );
  if (missed.length === INDEX_FINDING_KINDS.length) return "Nothing could be checked.";
  return [
    checks.passed.includes("corrupt") && "No corruption found.",
    missed.length > 0 && `Not checked: ${listChecks(missed)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** "An index on public.orders, in the database shop". */
export function describeSubject(subject: FindingSubject): string {
  const { subjectKind, database } = subject;
  if (subjectKind === "database") return "A whole database";
  const what = subjectKind === "index" ? "An index on" : "The table";
  return `${what} ${formatTable(subject)}, in the database ${database}`;
}

/** The words before and after the name of a verdict's worst finding. A summary may be a fragment, so it gets a subject. */
export function introduceFinding(
  finding: Pick<Finding, "severity" | "isSuspected" | "summary">,
): Record<"opening" | "summary", string> {
  const sentence = finding.summary
    .replace(/^Duplicate of /, "It is a duplicate of ")
    .replace(/^Covered by /, "It is covered by ")
    .replace(/^No index scans /, "It has had no index scans ");
  return {
    opening: finding.severity === "info" ? "No finding is urgent. The first is about" : "Start with",
    summary: `${finding.isSuspected ? "Suspected: " : ""}${sentence}`,
  };
}

/** The headline when no finding is open, apart from trivial ones. */
export function formatNothingToFix(counts: FindingCounts, verdict: Verdict): string {
  return formatQuiet(verdict, totalFindings(counts) > 0 ? "Only trivial findings are open" : undefined);
}

/** "12,000", "≤ 12,000" or "34M". */
export function formatEntriesWritten(usage: WatchedIndex["usage"]): string {
  const count = usage?.entriesWritten ?? null;
  if (count === null) return formatCount(null);
  const text = count < 1e7 ? formatCount(count) : count.toLocaleString("en-US", { notation: "compact" });
  return usage?.isWrittenUpperBound && count > 0 ? `≤ ${text}` : text;
}
