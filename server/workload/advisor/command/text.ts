import { formatCount, formatDuration } from "../../../platform/format/quantities.ts";
import { type Column, formatTable, printable, printableSql } from "../../../platform/terminal/terminal.ts";
import {
  type AdviceReport,
  formatBenefit,
  formatCost,
  formatGaps,
  formatHeadline,
  type ReportedSuggestion,
  shortText,
} from "./report.ts";

const MOST_STATEMENTS = 5;
/** A partitioned table has two for each partition. */
const MOST_SQL_LINES = 8;

const blocks = (count: number | null): string => formatCount(count === null ? null : Math.round(count));

const COLUMNS: Column<ReportedSuggestion["statements"][number]>[] = [
  { title: "Calls", align: "right", cell: ({ calls }) => formatCount(calls) },
  {
    title: "Blocks per call",
    align: "right",
    cell: (one) => `${blocks(one.blocksPerCall)} → ${blocks(one.predictedBlocksPerCall)}`,
  },
  {
    title: "Time per call",
    align: "right",
    cell: (one) => `${formatDuration(one.msPerCall)} → ${formatDuration(one.predictedMsPerCall)}`,
  },
  { title: "Statement", align: "left", cell: shortText },
];

function sqlLines(sql: string): string[] {
  const lines = printableSql(sql);
  if (lines.length <= MOST_SQL_LINES) return lines;
  return [
    ...lines.slice(0, 2),
    `-- and ${formatCount(lines.length - 2)} more statements, which --format sql prints`,
  ];
}

function suggestionLines(suggestion: ReportedSuggestion, at: number): string[] {
  const { index, statement, undoStatement, statements, cautions } = suggestion;
  const more = statements.length - MOST_STATEMENTS;
  const lines = [
    ...sqlLines(statement),
    formatBenefit(suggestion),
    formatCost(suggestion),
    ...cautions.map((caution) => printable(`Caution: ${caution}`)),
    ...sqlLines(undoStatement).map((line, number) => (number === 0 ? "Undo: " : "      ") + line),
    "",
    ...formatTable(COLUMNS, statements.slice(0, MOST_STATEMENTS)).split("\n"),
    ...(more > 0 ? [`and ${formatCount(more)} more, which --format json lists`] : []),
  ];
  return [printable(`${at + 1}. ${index.table.quotedName}`), ...lines.map((line) => line && `   ${line}`)];
}

export function formatAdvice(report: AdviceReport): string {
  const { suggestions } = report;
  return [
    [printable(formatHeadline(report))],
    ...suggestions.map(suggestionLines),
    ...formatGaps(report).map((lines) => lines.map(printable)),
    ...(suggestions.length > 0
      ? [["Nothing was changed. Add --format sql for a script that psql runs."]]
      : []),
  ]
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
