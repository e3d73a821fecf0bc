import { type Command, InvalidArgumentError } from "commander";
import { readBytes } from "../../../fleet/file/values.ts";
import { formatHostAndPort } from "../../../platform/connections/format.ts";
import { resolveLocalConnection } from "../../../platform/connections/libpq/local-connection.ts";
import { connectionSource } from "../../../platform/connections/password-command.ts";
import { PAGE_BYTES } from "../../../platform/format/quantities.ts";
import { describeError } from "../../../platform/model/problem.ts";
import { readPasswordCommand, workingDir } from "../../../platform/settings.ts";
import { INTERRUPTED_EXIT_CODE, interruptSignal } from "../../../platform/terminal/interrupt.ts";
import { example, formatOption } from "../../../platform/terminal/options.ts";
import { note, print, showProgress } from "../../../platform/terminal/terminal.ts";
import { budgetOf, type MeasureOptions } from "../../../snapshots/command/measure-once.ts";
import { pageCount, positiveNumber } from "../../../snapshots/command/options.ts";
import { accessProblem, readWorkload } from "../../statements/read.ts";
import { type AdviceSink, adviseServer } from "../run.ts";
import { takenNamesOf } from "../suggestions.ts";
import { type AdviceReport, toReport } from "./report.ts";
import { writeAdviceScript } from "./script.ts";
import { formatAdvice } from "./text.ts";

const FORMATS = ["table", "json", "sql"] as const;

interface AdviseOptions extends Pick<MeasureOptions, "maxMbPerSecond" | "maxPages" | "timeLimit"> {
  /** In bytes. */
  storageBudget?: number;
}

interface Advised {
  report: AdviceReport;
  takenNames: Set<string>;
  systemIdentifier: string | null;
}

/** Advises on the connection's own database, from the server's counters as they are. */
export async function adviseOnce(
  connectionText: string,
  options: AdviseOptions,
  interrupt: AbortSignal,
): Promise<Advised> {
  const connection = await resolveLocalConnection(connectionText, workingDir(process.env));
  const found: Partial<Advised> = {};
  const storageBudgetBytes = options.storageBudget ?? null;
  let accessWarning: string | null = null;
  const sink: AdviceSink = {
    unreachable: async () => undefined,
    async reached(_, node, databases) {
      found.systemIdentifier = node.systemIdentifier;
      showProgress("Listing the indexes");
      return databases.filter(({ isEntry }) => isEntry);
    },
    refused: (_, reason) => Promise.reject(new Error(reason)),
    async listed(listing) {
      found.takenNames = takenNamesOf(listing);
      return [];
    },
    async workloadOf({ session, listing }) {
      showProgress("Reading pg_stat_statements");
      const { check, ...workload } = await readWorkload(session, listing.database);
      if (check.status !== "warning") return workload;
      if (workload.statements.length === 0) throw accessProblem(check);
      accessWarning = describeError(accessProblem(check));
      return workload;
    },
    progress: showProgress,
    async advised({ name }, workload, advice) {
      found.report = toReport({ database: name, accessWarning, storageBudgetBytes }, workload, advice);
    },
  };
  const spending = { budget: budgetOf(options), pagesVisited: 0, owedUntilMs: 0 };
  const source = connectionSource(connection, readPasswordCommand(process.env));
  showProgress(`Connecting to ${formatHostAndPort(connection)}`);
  await adviseServer(source, { ...spending, storageBudgetBytes }, sink, interrupt);
  const { report, takenNames = new Set(), systemIdentifier = null } = found;
  if (!report) throw new Error("The server did not list the database of this connection.");
  return { report, takenNames, systemIdentifier };
}

/** No advice for want of a grant must not pass for a workload that needs nothing. */
function failureOf(report: AdviceReport): string | null {
  const { statementCount, suggestions, unplanned, unplannedPercent } = report;
  const [first] = unplanned;
  if (first && unplanned.length === statementCount) return `No statement could be planned. ${first.reason}`;
  const denied = unplanned.find(({ reasonKind }) => reasonKind === "denied");
  return denied && suggestions.length === 0 && (unplannedPercent ?? 0) > 50
    ? `Most of the workload could not be planned. ${denied.reason}`
    : null;
}

/** Gives the exit code. */
async function advise(
  connectionText: string,
  options: AdviseOptions & { format: (typeof FORMATS)[number] },
): Promise<number> {
  const interrupt = interruptSignal();
  const advised = await adviseOnce(connectionText, options, interrupt).catch((error: unknown) => {
    if (!interrupt.aborted) throw error;
  });
  if (!advised) {
    note("Interrupted.");
    return INTERRUPTED_EXIT_CODE;
  }
  const { report, takenNames, systemIdentifier } = advised;
  const writers = {
    table: () => formatAdvice(report),
    json: () => JSON.stringify(report, null, 2),
    sql: () => writeAdviceScript(report, takenNames, systemIdentifier),
  };
  print(writers[options.format]());
  const failure = failureOf(report);
  if (failure) note(`leafwatch: ${failure}`);
  return failure ? 1 : 0;
}

function sizeOption(text: string): number {
  let bytes = Number.NaN;
  try {
    bytes = readBytes(text.trim());
  } catch {
    // The message below covers it.
  }
  if (bytes >= PAGE_BYTES) return bytes;
  throw new InvalidArgumentError("Give a size with its unit, such as 500MB or 20GB.");
}

export function adviseCommand(program: Command): void {
  program
    .command("advise")
    .description("suggest indexes for one database from pg_stat_statements; nothing is created")
    .argument("[connection]", "a URI or keyword string; PG* variables and ~/.pgpass fill in the rest", "")
    .option(
      "--storage-budget <size>",
      "the most that the new indexes may take together, such as 20GB",
      sizeOption,
    )
    .option("--max-mb-per-second <rate>", "pause between row samples to keep under this rate", positiveNumber)
    .option(
      "--max-pages <count>",
      "sample at most this many pages; the remaining sizes are estimated",
      pageCount,
    )
    .option(
      "--time-limit <seconds>",
      "stop planning after this long; the costliest statements come first",
      positiveNumber,
    )
    .addOption(formatOption(FORMATS, "how to print the advice; sql is a script for psql"))
    .addHelpText(
      "after",
      example("leafwatch advise postgres://monitor@db.example.com/shop --storage-budget 20GB"),
    )
    .action(async (connection: string, options: Parameters<typeof advise>[1]) => {
      process.exitCode = await advise(connection, options);
    });
}
