import { type Command, InvalidArgumentError } from "commander";
import type { UnscannedIndexes } from "../../catalog/model/table-counts.ts";
import { formatFindingCounts, formatGap, formatQuiet } from "../../findings/format.ts";
import { countBySeverity } from "../../findings/model.ts";
import type { Features } from "../../platform/feature.ts";
import { csvColumns, csvRows, csvTable } from "../../platform/format/csv.ts";
import { jsonPieces } from "../../platform/format/json.ts";
import { describeError } from "../../platform/model/problem.ts";
import { freeUnusedMemory } from "../../platform/terminal/heap.ts";
import { INTERRUPTED_EXIT_CODE, interruptSignal } from "../../platform/terminal/interrupt.ts";
import { checked, example, formatOption, nameAndValue, numberFor } from "../../platform/terminal/options.ts";
import { note, printable, printPieces } from "../../platform/terminal/terminal.ts";
import type { SnapshotRequest } from "../../runs/model.ts";
import { DEFAULT_THRESHOLDS, type ThresholdOverrides, thresholdsInput } from "../../thresholds/model.ts";
import { MOST_JOBS } from "../jobs.ts";
import { type CheckOptions, check } from "./check.ts";
import { type MeasuredDatabase, type MeasureOptions, measureOnce } from "./measure-once.ts";
import { findUnscanned, fullPageTables, unscannedTable } from "./scan-counters.ts";
import { formatFindings, indexInput, type Judgement, judgeDatabase } from "./scan-findings.ts";
import { withRecallOptions } from "./scan-recall.ts";
import { bloatedTables, type ScanTableRow, spaceSummary, toTableRows } from "./scan-space.ts";
import { type ScanRow, scanSummary, scanTable, toScanRows } from "./scan-table.ts";
import { snapshot } from "./snapshot.ts";

export function positiveNumber(text: string): number {
  const value = Number(text);
  if (value > 0 && Number.isFinite(value)) return value;
  throw new InvalidArgumentError("Give a number above 0.");
}

export function pageCount(text: string): number {
  if (/^\d{4,15}$/.test(text) && Number(text) >= 1000) return Number(text);
  throw new InvalidArgumentError("Give a whole number from 1000 up.");
}

function jobCount(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MOST_JOBS) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 1 to ${MOST_JOBS}.`);
}

function threshold(text: string, earlier: ThresholdOverrides = {}): ThresholdOverrides {
  const [name, value] = nameAndValue(text, DEFAULT_THRESHOLDS);
  return { ...earlier, ...checked(thresholdsInput, { [name]: numberFor(name, value) }) };
}

/** The options that `scan` and `check` share. */
export function withMeasureOptions(command: Command): Command {
  return command
    .option(
      "--index <name>",
      "measure only this index, and no table, as NAME or SCHEMA.NAME; can be repeated",
      (name, names: string[] = []) => [...names, name],
    )
    .option("--exact", "read every page, instead of sampling large indexes and tables")
    .option("--no-dead-rows", "do not sample tables for dead tuples; bloat may then be understated")
    .option("--max-mb-per-second <rate>", "pause between reads to keep under this rate", positiveNumber)
    .option(
      "--max-pages <count>",
      "read at most this many pages; the remaining indexes are estimated",
      pageCount,
    )
    .option(
      "--time-limit <seconds>",
      "stop reading after this long; the remaining indexes are estimated",
      positiveNumber,
    )
    .option(
      "--threshold <name=value>",
      "set a threshold for findings, such as bloatPercent=30 or bloatBytes=50MB; can be repeated",
      threshold,
    );
}

const UNKNOWN_EXIT_CODE = 3;

export function snapshotCommands(program: Command, features: Features): void {
  withRecallOptions(withMeasureOptions(program.command("scan")))
    .description("measure one database's indexes and tables once, and store nothing")
    .argument("[connection]", "a URI or keyword string; PG* variables and ~/.pgpass fill in the rest", "")
    .option(
      "--jobs <count>",
      `with --exact, read each large B-tree over this many connections at once, up to ${MOST_JOBS}`,
      jobCount,
    )
    .addOption(formatOption(SCAN_FORMATS))
    .option("--all", "do not shorten a long table or list of findings; JSON and CSV are never shortened")
    .addHelpText("after", example("leafwatch scan postgres://monitor@db.example.com/shop --format json"))
    .action(async (connection: string, options: ScanOptions) => {
      process.exitCode = await scan(connection, options);
    });

  withRecallOptions(withMeasureOptions(program.command("check")))
    .description(
      "report findings as a monitoring check; exit 0 for OK, 1 for warning, 2 for critical, 3 for unknown",
    )
    .argument(
      "[connection]",
      "a database to measure now; without it, the stored findings of all servers are reported",
    )
    .addOption(formatOption(["text", "json"]))
    .addHelpText("after", example("leafwatch check postgres://monitor@db.example.com/shop"))
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : UNKNOWN_EXIT_CODE))
    .action(async (connection: string | undefined, options: CheckOptions) => {
      process.exitCode = await check(features, connection, options);
    });

  program
    .command("snapshot")
    .description("take and store a snapshot now")
    .argument("[server]", "a registered server's name or id; without it, every server that is not paused")
    .option("--exact", "read every page, instead of sampling large indexes and tables")
    .option("--force", "also measure tables that show no change, and their indexes")
    .addHelpText("after", example('leafwatch snapshot "Orders primary"'))
    .action(async (server: string | undefined, request: SnapshotRequest) => {
      process.exitCode = await snapshot(features, server, request);
    });
}

export const SCAN_FORMATS = ["table", "json", "csv"] as const;
export type ScanFormat = (typeof SCAN_FORMATS)[number];

/** Scripts may read these by position, so they stay as they are. */
const CSV_COLUMNS = csvColumns(`database schema name table accessMethod sizeBytes source leafDensityPercent
  leafFragmentationPercent rebuiltBytes skipReason reclaimableBytes densityMarginPoints fragmentationMarginPoints
  rebuiltMarginBytes caveat deadRowBytes sparseLeafBytes freePageBytes unmergedBytes entryCount deadEntryPercent
  sequentialPercent forwardJumpPercent leftDeadLeaves rightDeadLeaves leftWalkCutShort rightWalkCutShort
  fillFactorPercent treeLevel internalPages leafPages emptyPages deletedPages freePercent freeMarginPoints counts
  scanCount entriesRead readPath scannedPages visitedTablePages pagesHit pagesRead scanMs quotedName
  tableSchema partitionOf
  searchReadPercent searchReadMarginPoints rebuiltReadPercent leastReadPercent unsummarizedPercent recallPercent recallMarginPoints`);

function byRank(a: ScanRow | ScanTableRow, b: ScanRow | ScanTableRow): number {
  return (b.reclaimableBytes ?? -1) - (a.reclaimableBytes ?? -1) || (b.sizeBytes ?? -1) - (a.sizeBytes ?? -1);
}

const CSV_PIECE_ROWS = 500;

function* csvPieces(rows: ScanRow[]): Iterable<string> {
  for (let at = 0; at === 0 || at < rows.length; at += CSV_PIECE_ROWS)
    yield (at === 0 ? csvTable : csvRows)(CSV_COLUMNS, rows.slice(at, at + CSV_PIECE_ROWS));
}

/** On its own, so that the rules' input can be freed before the rows are made. */
function judge(
  measured: MeasuredDatabase,
  { threshold = {} }: ScanOptions,
): Judgement & { unscanned: UnscannedIndexes | null } {
  const input = indexInput(measured, threshold);
  return { unscanned: findUnscanned(measured, input), ...judgeDatabase(measured, threshold, input) };
}

function formatScan(measured: MeasuredDatabase, options: ScanOptions): Iterable<string> {
  const { format } = options;
  if (format === "csv") return csvPieces(toScanRows(measured).indexes.sort(byRank));
  const { databaseBytes } = measured.listing;
  const { findings, verdict, unscanned } = judge(measured, options);
  freeUnusedMemory();
  const { indexes, partitionedIndexes } = toScanRows(measured);
  const tables = toTableRows(measured);
  for (const rows of [indexes, partitionedIndexes, tables]) rows.sort(byRank);
  const { notChecked } = verdict;
  if (format === "json")
    return jsonPieces({
      databaseBytes,
      indexes,
      partitionedIndexes,
      tables,
      findings,
      notChecked,
      unscanned,
    });
  // A partition that was skipped keeps its own line, for the sake of the reason.
  const shown = indexes.filter(
    ({ partitionOf, skipReason, recall }) => partitionOf === null || skipReason !== null || recall !== null,
  );
  const showsAll = options.all === true || (options.index ?? []).length > 0;
  const headline =
    findings.length > 0
      ? `Findings: ${formatFindingCounts(countBySeverity(findings))}.`
      : formatQuiet(verdict);
  return [
    [scanSummary(indexes), spaceSummary(tables, databaseBytes), headline].filter(Boolean).join("\n"),
    scanTable([...shown, ...partitionedIndexes].sort(byRank), showsAll),
    bloatedTables(tables, showsAll),
    formatFindings(findings, showsAll),
    fullPageTables(tables, showsAll),
    unscannedTable(unscanned, showsAll),
    ["Not checked:", ...notChecked.map((gap) => `  ${printable(formatGap(gap))}`)].join("\n"),
  ]
    .filter(Boolean)
    .flatMap((section, at) => (at === 0 ? section : ["\n\n", section]));
}

export interface ScanOptions extends MeasureOptions {
  format: ScanFormat;
  all?: boolean;
}

/** Measures one database with no store. Gives the exit code. */
export async function scan(connectionText: string, options: ScanOptions): Promise<number> {
  const interrupt = interruptSignal();
  const measured = await measureOnce(connectionText, options, interrupt).catch((error: unknown) => {
    if (!interrupt.aborted) throw error;
  });
  const hasFailed = !measured || measured.failure !== null;
  if (hasFailed) note(interrupt.aborted ? "Interrupted." : `leafwatch: ${describeError(measured?.failure)}`);
  if (measured) await printPieces(formatScan(measured, options));
  if (!hasFailed) return 0;
  return interrupt.aborted ? INTERRUPTED_EXIT_CODE : 1;
}
