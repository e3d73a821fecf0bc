import { writeNewIndex } from "../../../findings/actions/new-index.ts";
import { comment, inDatabase, meta, NO_TIMEOUTS, PSQL_COMMAND, toScript } from "../../../findings/psql.ts";
import {
  type AdviceReport,
  formatBenefit,
  formatCost,
  formatGaps,
  formatHeadline,
  shortText,
} from "./report.ts";

const MOST_STATEMENTS = 3;

/** `takenNames` are those that the suggestions were named beside, so each gets the same name again. */
function bodyLines({ suggestions }: AdviceReport, takenNames: Set<string>): string[] {
  return suggestions.flatMap((suggestion, at) => {
    const { quotedName, parts, scriptLines } = writeNewIndex(suggestion.index, takenNames);
    for (const part of parts) takenNames.add(part.quotedName);
    const number = `${at + 1} of ${suggestions.length}`;
    const comments = [
      `Index ${number}: ${quotedName}. ${formatBenefit(suggestion)}`,
      formatCost(suggestion),
      ...suggestion.statements.slice(0, MOST_STATEMENTS).map((one) => `Helps: ${shortText(one)}`),
      ...suggestion.cautions.map((caution) => `Caution: ${caution}`),
    ];
    return [
      "",
      ...comments.map(comment),
      meta(`echo Index ${number}`),
      "SET lock_timeout = 0;",
      ...scriptLines,
    ];
  });
}

export function writeAdviceScript(
  report: AdviceReport,
  takenNames: Set<string>,
  systemIdentifier: string | null,
): string {
  const isEmpty = report.suggestions.length === 0;
  const usage = [
    "Read it, and run it with psql on the primary, as a role that owns the tables. It stops at the first error.",
    PSQL_COMMAND,
    "It skips what is done already, so you can run it again.",
  ];
  return toScript(
    [`Leafwatch: ${formatHeadline(report)}`, ...(isEmpty ? [] : usage)],
    [
      ...(isEmpty
        ? []
        : inDatabase(report.database, systemIdentifier, [...NO_TIMEOUTS, ...bodyLines(report, takenNames)])),
      ...formatGaps(report).flatMap((lines) => ["", ...lines.map(comment)]),
    ],
  );
}
