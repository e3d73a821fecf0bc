import { figuresWith } from "../../catalog/model/figures.ts";
import { formatGap, formatQuiet } from "../../findings/format.ts";
import { csvColumns, csvTable } from "../../platform/format/csv.ts";
import { describeError } from "../../platform/model/problem.ts";
import { INTERRUPTED_EXIT_CODE, interruptSignal } from "../../platform/terminal/interrupt.ts";
import { note, print, printable } from "../../platform/terminal/terminal.ts";
import { type MeasureOptions, measureOnce } from "./measure-once.ts";
import { formatFindings, type Judgement, judgeDatabase } from "./scan-findings.ts";
import { type ScanRow, type ScanRows, scanTable, toScanRows } from "./scan-table.ts";

export const SCAN_FORMATS = ["table", "json", "csv"] as const;
export type ScanFormat = (typeof SCAN_FORMATS)[number];

/** Scripts may read these by position, so any other figure follows them. */
const FIXED_COLUMNS = csvColumns(`database schema name table accessMethod sizeBytes source leafDensityPercent
  leafFragmentationPercent rebuiltBytes skipReason reclaimableBytes densityMarginPoints fragmentationMarginPoints
  rebuiltMarginBytes caveat deadRowBytes sparseLeafBytes freePageBytes unmergedBytes entryCount deadEntryPercent
  sequentialPercent forwardJumpPercent leftDeadLeaves rightDeadLeaves leftWalkCutShort rightWalkCutShort
  fillFactorPercent treeLevel internalPages leafPages emptyPages deletedPages freePercent freeMarginPoints counts
  scanCount entriesRead readPath scannedPages visitedTablePages pagesHit pagesRead scanMs quotedName
  tableSchema partitionOf`);

const CSV_COLUMNS = [...new Set([...FIXED_COLUMNS, ...figuresWith("csv", "main", "raw")])];

function byRank(a: ScanRow, b: ScanRow): number {
  return (b.reclaimableBytes ?? -1) - (a.reclaimableBytes ?? -1) || (b.sizeBytes ?? -1) - (a.sizeBytes ?? -1);
}

export function formatScan(rows: ScanRows, { findings, verdict }: Judgement, format: ScanFormat): string {
  const indexes = rows.indexes.toSorted(byRank);
  const partitionedIndexes = rows.partitionedIndexes.toSorted(byRank);
  if (format === "json")
    return JSON.stringify({ indexes, partitionedIndexes, findings, notChecked: verdict.notChecked }, null, 2);
  if (format === "csv") return csvTable(CSV_COLUMNS, indexes);
  // A partition that was skipped keeps its own line, for the sake of the reason.
  const shown = indexes.filter(({ partitionOf, skipReason }) => partitionOf === null || skipReason !== null);
  return [
    scanTable([...shown, ...partitionedIndexes].sort(byRank), indexes),
    findings.length > 0 ? formatFindings(findings) : formatQuiet(verdict),
    ["Not checked:", ...verdict.notChecked.map((gap) => `  ${printable(formatGap(gap))}`)].join("\n"),
  ].join("\n\n");
}

export interface ScanOptions extends MeasureOptions {
  format: ScanFormat;
}

/** Measures one database with no store. Gives the exit code. */
export async function scan(connectionText: string, options: ScanOptions): Promise<number> {
  const interrupt = interruptSignal();
  const measured = await measureOnce(connectionText, options, interrupt).catch((error: unknown) => {
    if (!interrupt.aborted) throw error;
  });
  const hasFailed = !measured || measured.failure !== null;
  if (hasFailed) note(interrupt.aborted ? "Interrupted." : `leafwatch: ${describeError(measured?.failure)}`);
  if (measured)
    print(formatScan(toScanRows(measured), judgeDatabase(measured, options.threshold), options.format));
  if (!hasFailed) return 0;
  return interrupt.aborted ? INTERRUPTED_EXIT_CODE : 1;
}
