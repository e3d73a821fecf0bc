import type { SuggestedIndex } from "../../../catalog/model/suggestion.ts";
import { formatBytes, formatCount, formatCounted, formatNames } from "../../../platform/format/quantities.ts";
import { formatSpan } from "../../../platform/format/times.ts";
import { DAY_MS } from "../../../platform/model/time.ts";
import { splitName } from "../../actions/sql-text.ts";
import type { Action } from "../../model.ts";
import { evidence, present, type Raised, reaches, type TableSubject } from "../subject.ts";

export interface OpenSuggestion extends SuggestedIndex {
  actions: Action[];
  suggestedAt: string;
  /** The time that its figures cover. */
  window: { since: string | null; until: string };
}

/** A warning needs both: this share of the database's time in statements, and this much time. */
const WARNING_PERCENT = 10;
const WARNING_MS_PER_DAY = 10_000;

export const MOST_STATEMENTS_NAMED = 5;

/** By `queryid`, since a finding is shown to viewers and sent in alerts. */
export function nameStatements(queryIds: string[]): string {
  return `queryid ${formatNames([...new Set(queryIds)], MOST_STATEMENTS_NAMED)}`;
}

export function describeIndex({
  index: { accessMethod, keys, included = [], predicate },
}: SuggestedIndex): string {
  return present(
    accessMethod !== "btree" && `USING ${accessMethod}`,
    `(${keys.join(", ")})`,
    included.length > 0 && `INCLUDE (${included.join(", ")})`,
    predicate && `WHERE ${predicate}`,
  ).join(" ");
}

/** Unknown if any part is. */
function sum(values: (number | null)[]): number | null {
  return values.every((value) => value !== null) ? values.reduce((total, value) => total + value, 0) : null;
}

/** The suggestions of one table, with the largest benefit first. They were chosen together, so all can be followed. */
export function missingIndex(
  table: Pick<TableSubject, "open">,
  suggestions: [OpenSuggestion, ...OpenSuggestion[]],
): Raised {
  const [first] = suggestions;
  const total = (figure: (one: OpenSuggestion) => number | null): number | null =>
    sum(suggestions.map(figure));
  const percent = Math.min(100, total(({ benefit }) => benefit.workloadPercent) ?? 0);
  const { since, until } = first.window;
  const windowMs = since === null ? null : Date.parse(until) - Date.parse(since);
  const savedMsPerDay = ((total(({ benefit }) => benefit.savedMs) ?? 0) * DAY_MS) / (windowMs || DAY_MS);
  const asWarning = { open: table.open["missing-index"] === "warning" ? table.open : {} };
  const isWarning =
    reaches(asWarning, "missing-index", percent, WARNING_PERCENT) &&
    reaches(asWarning, "missing-index", savedMsPerDay, WARNING_MS_PER_DAY);
  const isEstimate = suggestions.some(({ benefit }) => benefit.basis === "estimate");
  const queryIds = [
    ...new Set(suggestions.flatMap(({ statements }) => statements.map(({ queryId }) => queryId))),
  ];
  const share = percent < 1 ? "less than 1%" : `about ${Math.round(percent)}%`;
  const isOne = suggestions.length === 1;
  const [sizeBytes, addedEntries, endedHot] = [
    total((one) => one.sizeBytes),
    total(({ writeCost }) => writeCost.addedEntries),
    total(({ writeCost }) => writeCost.endedHotUpdates),
  ];
  const replaced = suggestions
    .flatMap(({ index }) => index.replaces ?? [])
    .map(({ quotedName }) => splitName(quotedName)[1]);
  return {
    kind: "missing-index",
    severity: isWarning ? "warning" : "info",
    isSuspected: isEstimate,
    mustPersist: false,
    observedAt: first.suggestedAt,
    summary: `${isOne ? `An index on ${describeIndex(first).replace(/^USING (\S+) (.*)$/s, "$2, using $1,")}` : `${suggestions.length} new indexes`} would save ${share} of the time that the database spends in statements.`,
    cause: `${formatCounted(queryIds.length, "statement reads", "statements read")} more of the table than needed, because no index fits ${queryIds.length === 1 ? "its" : "their"} conditions or order.`,
    causeKind: replaced.length > 0 ? "narrow-index" : "no-index",
    evidence: evidence({
      [isOne ? "Suggested index" : "Suggested indexes"]: suggestions.map(describeIndex).join("; "),
      Replaces: replaced.join(", "),
      "Statements helped": nameStatements(queryIds),
      "Predicted size": sizeBytes !== null && formatBytes(sizeBytes),
      "Counted over": windowMs !== null && formatSpan(windowMs),
      "Index entries added by writes": addedEntries !== null && formatCount(Math.round(addedEntries)),
      "HOT updates ended": endedHot !== null && formatCount(Math.round(endedHot)),
      Benefit: isEstimate ? "Estimated" : "Confirmed with HypoPG",
    }),
    bytesAtStake: null,
    actions: suggestions.flatMap((one) =>
      one.actions.map((action, at) =>
        at === 0 && !isOne
          ? {
              ...action,
              purpose: action.purpose.replace(
                "the index",
                `the index ${splitName(one.quotedName)[1].replaceAll("$", "$$$$")}`,
              ),
            }
          : action,
      ),
    ),
    cautions: [...new Set(suggestions.flatMap(({ cautions }) => cautions))],
  };
}

/** Takes out of an `unindexed-foreign-key` finding each index that would be the twin of a suggested one. */
export function yieldKeyIndexes(
  finding: Raised,
  { foreignKeys = [] }: Pick<TableSubject, "foreignKeys">,
  suggestions: SuggestedIndex[],
): void {
  for (const { quotedColumns, quotedName } of foreignKeys) {
    const leadingOf = ({ keys }: SuggestedIndex["index"]): string[] =>
      keys.slice(0, quotedColumns.length).map((key) => key.replace(/ DESC$/, ""));
    const serving = suggestions.find(
      ({ index }) =>
        index.accessMethod === "btree" &&
        !index.predicate &&
        quotedColumns.every((column) => leadingOf(index).includes(column)),
    );
    if (!serving) continue;
    // An index that a shorter key shares has the columns in another order than this key.
    const lists = [quotedColumns, leadingOf(serving.index)].map((columns) => ` (${columns.join(", ")});`);
    const others = finding.actions.filter(({ statement }) => !lists.some((list) => statement.includes(list)));
    if (others.length === finding.actions.length) continue;
    finding.actions = others;
    finding.cautions.unshift(
      `No statement is given for ${quotedName}: the advisor suggests an index on ${describeIndex(serving)}, which serves the key too. Follow this table's missing-index finding.`,
    );
  }
}
