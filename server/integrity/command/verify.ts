import type { Command } from "commander";
import type { CheckOutcome } from "../../catalog/model/integrity.ts";
import { formatGap } from "../../findings/format.ts";
import { VERDICT_STATUSES } from "../../findings/model.ts";
import { formatBytes, formatCount, formatCounted } from "../../platform/format/quantities.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { describeError } from "../../platform/model/problem.ts";
import { interruptSignal } from "../../platform/terminal/interrupt.ts";
import { example, formatOption } from "../../platform/terminal/options.ts";
import { type Column, formatTable, note, print, printable } from "../../platform/terminal/terminal.ts";
import { formatFindings } from "../../snapshots/command/findings-text.ts";
import { pageCount, positiveNumber } from "../../snapshots/command/options.ts";
import { databaseGap, toReport, type VerifyReport, type VerifyRow } from "./report.ts";
import { type VerifyOptions, verifyOnce } from "./verify-once.ts";

const MOST_ROWS_OF_RESULT = 25;
const UNKNOWN_EXIT_CODE = VERDICT_STATUSES.indexOf("unknown");

interface Options extends VerifyOptions {
  format: "table" | "json";
  all?: boolean;
}

const RESULT_WORDS: Record<CheckOutcome, string> = {
  corrupt: "corrupt",
  unchecked: "not checked",
  passed: "passed",
};

const COLUMNS: Column<VerifyRow>[] = [
  { title: "Index", align: "left", cell: ({ quotedName }) => quotedName },
  { title: "Size", align: "right", cell: ({ sizeBytes }) => formatBytes(sizeBytes) },
  { title: "Result", align: "left", cell: ({ result }) => RESULT_WORDS[result] },
  {
    title: "Checked by",
    align: "left",
    cell: ({ methods }) =>
      methods.map(({ method, isFull }) => (isFull ? method : `${method} (sample)`)).join(", "),
  },
  {
    title: "What is known",
    align: "left",
    cell: ({ summary, result }) => (result === "unchecked" ? "The reason is below." : summary),
  },
];

function headline(indexes: VerifyRow[]): string {
  const counts = Object.entries(RESULT_WORDS).flatMap(([outcome, word]) => {
    const { length } = indexes.filter(({ result }) => result === outcome);
    return length > 0 ? `${formatCount(length)} ${word}` : [];
  });
  return `${formatCounted(indexes.length, "index", "indexes")}${counts.length > 0 ? `: ${counts.join(", ")}` : ""}.`;
}

/** A long table keeps every corrupt index, and the largest of the rest. */
function toTable(indexes: VerifyRow[], showsAll: boolean): string {
  const shown = [...groupBy(indexes, ({ result }) => result)].flatMap(([result, rows]) =>
    showsAll || result === "corrupt" ? rows : rows.slice(0, MOST_ROWS_OF_RESULT),
  );
  const hiddenCount = indexes.length - shown.length;
  const more = hiddenCount > 0 ? `\nTo list the other ${formatCount(hiddenCount)}, add --all.` : "";
  return formatTable(COLUMNS, shown) + more;
}

function toText({ indexes, findings, notChecked }: VerifyReport, showsAll: boolean): string {
  return [
    headline(indexes),
    indexes.length > 0 && toTable(indexes, showsAll),
    formatFindings(findings, showsAll),
    notChecked.length > 0 &&
      ["Not checked:", ...notChecked.map((gap) => `  ${printable(formatGap(gap))}`)].join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** Gives the exit code, and never throws: that would read as a warning. */
async function verify(connectionText: string, options: Options): Promise<number> {
  const isJson = options.format === "json";
  try {
    const allCatalogs = options.full === true && options.index === undefined;
    const report = toReport(
      await verifyOnce(connectionText, { ...options, allCatalogs }, interruptSignal()),
      options,
    );
    const showsAll = options.all === true || options.index !== undefined;
    print(isJson ? JSON.stringify(report, null, 2) : toText(report, showsAll));
    return VERDICT_STATUSES.indexOf(report.status);
  } catch (error) {
    const reason = describeError(error);
    const report: VerifyReport = {
      status: "unknown",
      indexes: [],
      findings: [],
      notChecked: [databaseGap(reason)],
    };
    note(`leafwatch: ${reason}`);
    if (isJson) print(JSON.stringify(report, null, 2));
    return UNKNOWN_EXIT_CODE;
  }
}

export function verifyCommand(program: Command): void {
  program
    .command("verify")
    .description("check one database's indexes for corruption once, and store nothing; exit as check does")
    .argument("[connection]", "a URI or keyword string; PG* variables and ~/.pgpass fill in the rest", "")
    .option(
      "--index <name>",
      "check only this index, as NAME or SCHEMA.NAME; can be repeated",
      (name, names: string[] = []) => [...names, name],
    )
    .option("--full", "read every entry and row, instead of sampling large indexes")
    .option("--max-mb-per-second <rate>", "pause between reads to keep under this rate", positiveNumber)
    .option(
      "--max-pages <count>",
      "read at most this many pages; the remaining indexes are not checked",
      pageCount,
    )
    .option(
      "--time-limit <seconds>",
      "stop reading after this long; the remaining indexes are not checked",
      positiveNumber,
    )
    .addOption(formatOption(["table", "json"]))
    .option("--all", "do not shorten a long table; JSON is never shortened")
    .addHelpText("after", example("leafwatch verify postgres://monitor@db.example.com/shop --full"))
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : UNKNOWN_EXIT_CODE))
    .action(async (connection: string, options: Options) => {
      process.exitCode = await verify(connection, options);
    });
}
