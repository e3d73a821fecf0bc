import type { HelpedStatement } from "../../../catalog/model/suggestion.ts";
import {
  formatBytes,
  formatCount,
  formatCounted,
  formatDuration,
  formatPercent,
  formatShare,
} from "../../../platform/format/quantities.ts";
import { groupBy } from "../../../platform/model/grouping.ts";
import { sumOf } from "../../../platform/model/sums.ts";
import { printableFix } from "../../../platform/terminal/terminal.ts";
import type {
  AdviceNote,
  DatabaseAdvice,
  Suggestion,
  UnplannedStatement,
  Workload,
  WorkloadWindow,
} from "../../model.ts";

// What `advise` prints as JSON, and the sentences that its other formats share.

type WithText<One> = One & { text: string | null };

export interface ReportedSuggestion extends Omit<Suggestion, "statements"> {
  /** The table's, as in its `missing-index` finding. */
  name: string;
  /** The statements of all its actions, and those that undo them. */
  statement: string;
  undoStatement: string;
  statements: WithText<HelpedStatement>[];
}

export interface AdviceReport {
  database: string;
  window: WorkloadWindow;
  statementCount: number;
  /** What this role cannot see or plan, or the server does not count, with the fix. */
  accessWarning: string | null;
  storageBudgetBytes: number | null;
  suggestions: ReportedSuggestion[];
  unplanned: WithText<UnplannedStatement>[];
  /** Of the statements' time. Null if they took none. */
  unplannedPercent: number | null;
  notes: AdviceNote[];
}

const MOST_TEXT_LENGTH = 100;

export function toReport(
  run: Pick<AdviceReport, "database" | "accessWarning" | "storageBudgetBytes">,
  { window, statements }: Workload,
  advice: DatabaseAdvice,
): AdviceReport {
  const texts = new Map(statements.map(({ queryId, text }) => [queryId, text]));
  const withText = <One extends { queryId: string }>(one: One): WithText<One> => ({
    ...one,
    text: texts.get(one.queryId) ?? null,
  });
  const timeOf = (some: { totalMs: number }[]): number => sumOf(some, ({ totalMs }) => totalMs);
  return {
    ...{ ...run, window, statementCount: statements.length },
    suggestions: advice.suggestions.map((suggestion) => {
      const { schema, table, actions } = suggestion;
      const statement = actions.map((action) => action.statement).join("\n");
      const undoStatement = actions
        .flatMap((action) => action.undoStatement ?? [])
        .reverse()
        .join("\n");
      const first = { schema, name: table, table, statement, undoStatement };
      return { ...first, ...suggestion, statements: suggestion.statements.map(withText) };
    }),
    unplanned: advice.unplanned.map(withText),
    unplannedPercent: timeOf(statements) > 0 ? (100 * timeOf(advice.unplanned)) / timeOf(statements) : null,
    notes: advice.notes ?? [],
  };
}

export function formatHeadline(report: AdviceReport): string {
  const { database, window, statementCount, suggestions, unplanned, storageBudgetBytes } = report;
  const since = window.since ? ` since ${window.since.slice(0, 16).replace("T", " ")} UTC` : "";
  if (statementCount === 0)
    return `pg_stat_statements has no queries or writes of ${database}${since}. Let the application run, and try again.`;
  const covered = `${formatCounted(statementCount - unplanned.length, "statement")} of ${database}${since}`;
  if (statementCount === unplanned.length)
    return `No statement of ${database} could be planned, so there is no advice.`;
  if (suggestions.length === 0) {
    const fitting = storageBudgetBytes === null ? "" : ` that fits in ${formatBytes(storageBudgetBytes)}`;
    return formatGaps(report).length > 0
      ? `No index${fitting} is suggested for the ${covered}, but the advice may be incomplete.`
      : `No index${fitting} is worth adding for the ${covered}.`;
  }
  const bytes = formatBytes(sumOf(suggestions, ({ sizeBytes }) => sizeBytes ?? 0));
  const percent = sumOf(suggestions, ({ benefit }) => benefit.workloadPercent);
  return `${formatCounted(suggestions.length, "index", "indexes")} of ${bytes} would save an estimated ${formatShare(percent, 100)} of the time of the ${covered}.`;
}

export function formatBenefit({ benefit }: ReportedSuggestion): string {
  const basis =
    benefit.basis === "hypopg"
      ? "HypoPG confirms that the planner would use it."
      : "The benefit is an estimate, which HypoPG has not confirmed.";
  return `It would have saved ${formatDuration(benefit.savedMs)}, or ${formatPercent(benefit.workloadPercent)} of the workload's time. ${basis}`;
}

export function formatCost({ sizeBytes, sizeSource, writeCost }: ReportedSuggestion): string {
  const size = `Size: ${formatBytes(sizeBytes)}, from ${sizeSource === "rows" ? "a row sample" : "the column statistics"}.`;
  const { addedEntries, endedHotUpdates } = writeCost;
  if (addedEntries === null) return `${size} Its cost in writes is unknown.`;
  const hot = endedHotUpdates ? `, and ended ${formatCounted(endedHotUpdates, "HOT update")}` : "";
  return `${size} Writes would have added ${formatCounted(addedEntries, "entry", "entries")} to it${hot}.`;
}

export function shortText({ text, queryId }: WithText<{ queryId: string }>): string {
  const characters = [...(text?.replace(/\s+/g, " ") ?? `queryid ${queryId}`)];
  return characters.length > MOST_TEXT_LENGTH
    ? `${characters.slice(0, MOST_TEXT_LENGTH - 1).join("")}…`
    : characters.join("");
}

/** The notes, and what was not planned or seen. Each is a title and its lines. */
export function formatGaps({ notes, unplanned, unplannedPercent, accessWarning }: AdviceReport): string[][] {
  const reasons = [...groupBy(unplanned, ({ reason }) => reason)].map(
    ([reason, { length }]) => `  ${formatCounted(length, "statement")}: ${reason}`,
  );
  const share =
    unplannedPercent === null ? "" : `, with ${formatShare(unplannedPercent, 100)} of the workload's time`;
  return [
    [
      "For you to decide:",
      ...notes.map(
        ({ quotedTable, message }) => `  ${quotedTable ?? "Function calls"}: ${printableFix(message)}`,
      ),
    ],
    [`Not planned: ${formatCount(unplanned.length)} of the statements${share}.`, ...reasons],
    ["Warning:", ...(accessWarning === null ? [] : [`  ${accessWarning}`])],
  ].filter((lines) => lines.length > 1);
}
