import type { UnscannedIndexes } from "../../catalog/model/table-counts.ts";
import { formatFindingCounts, formatGap, formatQuiet } from "../../findings/format.ts";
import { countBySeverity } from "../../findings/model.ts";
import { csvColumns, csvRows, csvTable } from "../../platform/format/csv.ts";
import { jsonPieces } from "../../platform/format/json.ts";
import { freeUnusedMemory } from "../../platform/heap.ts";
import { describeError } from "../../platform/model/problem.ts";
import { INTERRUPTED_EXIT_CODE, interruptSignal } from "../../platform/terminal/interrupt.ts";
import { note, printable, printPieces } from "../../platform/terminal/terminal.ts";
import { formatFindings } from "./findings-text.ts";
import { type MeasuredDatabase, type MeasureOptions, measureOnce } from "./measure-once.ts";
import { findUnscanned, fullPageTables, unscannedTable } from "./scan-counters.ts";
import { indexInput, type Judgement, judgeDatabase } from "./scan-findings.ts";
import { bloatedTables, type ScanTableRow, spaceSummary, toTableRows } from "./scan-space.ts";
import { type ScanRow, scanSummary, scanTable, toScanRows } from "./scan-table.ts";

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
