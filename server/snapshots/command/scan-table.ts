import { formatRecall, rebuildEffect } from "../../catalog/format.ts";
import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { type Figures, NO_FIGURES, reclaimableBytes } from "../../catalog/model/figures.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import {
  formatBytes,
  formatCount,
  formatCounted,
  formatDuration,
  formatPercent,
} from "../../platform/format/quantities.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { type Column, formatTable } from "../../platform/terminal/terminal.ts";
import type { Candidate, Outcome } from "../model.ts";
import type { MeasuredDatabase } from "./measure-once.ts";
import { partitionedRecallColumns, type RecallColumns, recallColumns } from "./scan-recall.ts";

/** These names are public: scripts read them from JSON and CSV. */
export interface ScanRow
  extends Figures,
    RecallColumns,
    Pick<
      CatalogIndex,
      "schema" | "name" | "table" | "tableSchema" | "accessMethod" | "fillFactorPercent" | "quotedName"
    > {
  database: string;
  /** For a partition's index: the quoted name of the partitioned one, if that is in the result. */
  partitionOf: string | null;
  /** For a partitioned index. */
  partitionCount: number | null;
  reclaimableBytes: number | null;
  /** The server's own counters, since their last reset. */
  scanCount: number | null;
  entriesRead: number | null;
  skipReason: string | null;
}

export interface ScanRows {
  /** Those with pages of their own. */
  indexes: ScanRow[];
  /** Their partitions are in `indexes`. */
  partitionedIndexes: ScanRow[];
}

function toRow(
  { database, index }: Candidate,
  outcome: Outcome,
  recall: RecallColumns,
  partitionOf: string | null,
): ScanRow {
  const { schema, name, table, tableSchema, accessMethod, fillFactorPercent, quotedName, counters } = index;
  const figures = outcome.figures ?? NO_FIGURES;
  return {
    database: database.name,
    ...{ schema, name, table, tableSchema, quotedName, accessMethod, fillFactorPercent },
    ...{ partitionOf, partitionCount: null },
    ...figures,
    reclaimableBytes: reclaimableBytes(figures),
    scanCount: counters?.scanCount ?? null,
    entriesRead: counters?.entriesRead ?? null,
    skipReason: outcome.skip?.reason ?? null,
    ...recall,
  };
}

export function toScanRows({ chosen, outcomeOf, recallOf }: MeasuredDatabase): ScanRows {
  const parents = chosen.filter(({ index }) => index.isPartitioned);
  const names = new Map(parents.map(({ index }) => [index.oid, index.quotedName]));
  const indexes = chosen
    .filter(({ index }) => !index.isPartitioned)
    .map((one) =>
      toRow(
        one,
        outcomeOf(one.index),
        recallColumns(recallOf(one.index)),
        names.get(one.index.parentOid ?? 0) ?? null,
      ),
    );
  const byParent = groupBy(chosen, ({ index }) => index.parentOid);
  const partitionedIndexes = parents.map((parent) => {
    const partitions = byParent.get(parent.index.oid) ?? [];
    const recall = partitionedRecallColumns(partitions.map(({ index }) => recallOf(index)));
    const partitionCount = partitions.filter(({ index }) => !index.isPartitioned).length;
    return { ...toRow(parent, outcomeOf(parent.index), recall, null), partitionCount };
  });
  return { indexes, partitionedIndexes };
}

/** Below this share of an index, its bloat is not worth explaining. */
const NOTABLE_SHARE = 0.1;

function figure(title: string, cell: (row: ScanRow) => string | null): Column<ScanRow> {
  return { title, align: "right", cell: (row) => cell(row) ?? "-" };
}

function withMargin(percent: number | null, marginPoints: number | null): string | null {
  if (percent === null) return null;
  return marginPoints ? `${formatPercent(percent)} ±${marginPoints.toFixed(1)}` : formatPercent(percent);
}

function density({ leafDensityPercent, densityMarginPoints, isDensityImplied }: ScanRow): string | null {
  const text = withMargin(leafDensityPercent, densityMarginPoints);
  return text && isDensityImplied ? `≈${text}` : text;
}

type Bloat = Pick<ScanRow, "reclaimableBytes" | "rebuiltMarginBytes" | "sizeBytes">;

export function bloatShare({ reclaimableBytes, rebuiltMarginBytes, sizeBytes }: Bloat): string | null {
  if (reclaimableBytes === null || !sizeBytes) return null;
  return withMargin((100 * reclaimableBytes) / sizeBytes, (100 * (rebuiltMarginBytes ?? 0)) / sizeBytes);
}

function mainCause(row: ScanRow): string | null {
  const causes: [string, number | null][] = [
    ["dead tuples", row.deadRowBytes],
    [accessMethodOf(row).hasLeaves ? "sparse leaf pages" : "sparse pages", row.sparseLeafBytes],
    ["free pages", row.freePageBytes],
  ];
  const [cause, bytes] = causes.reduce((most, next) => ((next[1] ?? 0) > (most[1] ?? 0) ? next : most));
  const isNotable = bytes && (row.reclaimableBytes ?? 0) >= NOTABLE_SHARE * (row.sizeBytes ?? 0);
  return isNotable ? `mostly ${cause}` : null;
}

function recallRemark({ recallPercent, recallMarginPoints, recall }: ScanRow): string | null {
  if (recallPercent === null) return null;
  const at = recall ? ` at ${recall.settingName} = ${recall.setting}` : "";
  return `recall ${formatRecall({ recallPercent, marginPoints: recallMarginPoints ?? 0 })}${at}`;
}

function remark(row: ScanRow, caveats: string[]): string {
  const { schema, table, skipReason, leafPages, freePercent, freeMarginPoints, counts, caveat } = row;
  const remarks = [
    schema === "pg_toast" && `TOAST of ${table}`,
    row.partitionCount !== null && formatCounted(row.partitionCount, "partition"),
    skipReason,
    leafPages === 0 && "empty",
    mainCause(row),
    recallRemark(row),
    freePercent !== null && `${withMargin(freePercent, freeMarginPoints)} free`,
    row.searchReadPercent !== null &&
      `a search reads ${withMargin(row.searchReadPercent, row.searchReadMarginPoints)} of the table`,
    counts?.pendingPages && `${formatCounted(counts.pendingPages, "page")} pending`,
    caveat && `[${caveats.indexOf(caveat) + 1}]`,
  ];
  return remarks.filter(Boolean).join("; ");
}

const MOST_ROWS = 50;
const SMALL_BYTES = 100 * 1024;

/** Of a long list: the first rows that are not small, and any that was skipped, for the sake of the reason. */
function shorten(rows: ScanRow[]): { shown: ScanRow[]; leftOut: string | null } {
  if (rows.length <= MOST_ROWS) return { shown: rows, leftOut: null };
  const isSmall = ({ sizeBytes }: ScanRow): boolean => sizeBytes !== null && sizeBytes < SMALL_BYTES;
  const first = new Set(rows.filter((row) => !isSmall(row)).slice(0, MOST_ROWS));
  const isShown = (row: ScanRow): boolean =>
    first.has(row) || row.skipReason !== null || row.recallPercent !== null;
  const shown = rows.filter(isShown);
  const smallCount = rows.filter((row) => !isShown(row) && isSmall(row)).length;
  const otherCount = rows.length - shown.length - smallCount;
  const parts = [
    smallCount > 0 && `${formatCounted(smallCount, "index", "indexes")} under ${formatBytes(SMALL_BYTES)}`,
    otherCount > 0 && `${formatCounted(otherCount, "index", "indexes")} with less or unknown bloat`,
  ].filter(Boolean);
  return {
    shown,
    leftOut: parts.length > 0 ? `Not shown: ${parts.join(", and ")}. --all lists them.` : null,
  };
}

/** `rows` come with the most bloat first. */
export function scanTable(rows: ScanRow[], showsAll: boolean): string {
  const { shown, leftOut } = showsAll ? { shown: rows, leftOut: null } : shorten(rows);
  if (shown.length === 0) return leftOut ?? "";
  const caveats = [...new Set(shown.flatMap(({ caveat }) => caveat ?? []))];
  const duration = figure("MEASURED IN", ({ scanMs }) => (scanMs === null ? null : formatDuration(scanMs)));
  const columns: Column<ScanRow>[] = [
    { title: "INDEX", align: "left", cell: ({ quotedName }) => quotedName },
    { title: "KIND", align: "left", cell: ({ accessMethod }) => accessMethod },
    figure("SIZE", ({ sizeBytes }) => (sizeBytes === null ? null : formatBytes(sizeBytes))),
    figure("BLOAT", ({ reclaimableBytes }) =>
      reclaimableBytes === null ? null : formatBytes(reclaimableBytes),
    ),
    figure("BLOAT %", bloatShare),
    figure("DENSITY", density),
    figure("FRAGMENTATION", (row) => withMargin(row.leafFragmentationPercent, row.fragmentationMarginPoints)),
    figure("SCANS", ({ scanCount }) => (scanCount === null ? null : formatCount(scanCount))),
    ...(showsAll ? [duration] : []),
    { title: "SOURCE", align: "left", cell: ({ source }) => source ?? "-" },
    { title: "NOTE", align: "left", cell: (row) => remark(row, caveats) },
  ];
  const notes = [
    leftOut,
    "BLOAT is the size less the predicted size after REINDEX. SCANS is idx_scan since the last statistics reset.",
    shown.some(({ source }) => source === "sampled" || source === "rows") &&
      "± is a 95% margin of error, in percentage points.",
    shown.some(({ isDensityImplied }) => isDensityImplied) &&
      "≈ marks a density that the row sample implies. No leaf page was read for it.",
    ...caveats.map((caveat, at) => `[${at + 1}] ${caveat}`),
  ];
  return [formatTable(columns, shown), "", ...notes.filter(Boolean)].join("\n");
}

function sumOf(rows: ScanRow[], name: "sizeBytes" | "scanMs"): number | null {
  const known = rows.flatMap((row) => row[name] ?? []);
  return known.length === 0 ? null : known.reduce((sum, value) => sum + value, 0);
}

/** `rows` leave out partitioned indexes, whose partitions would count twice. */
export function scanSummary(rows: ScanRow[]): string {
  if (rows.length === 0) return "This database has no indexes of its own.";
  const skipped = rows.filter(({ skipReason }) => skipReason !== null).length;
  const scanMs = sumOf(rows, "scanMs");
  const effects = rows.flatMap((row) => rebuildEffect(row) ?? []);
  const bloatBytes = effects.reduce((sum, one) => sum + (one.kind === "shrinks" ? one.changeBytes : 0), 0);
  const unknownCount = rows.length - effects.length;
  return [
    `${formatCounted(rows.length - skipped, "index", "indexes")} measured${scanMs ? ` in ${formatDuration(scanMs)}` : ""}, ${formatCount(skipped)} skipped.`,
    `Total size: ${formatBytes(sumOf(rows, "sizeBytes"))}.`,
    `Reclaimable by rebuilds: ${formatBytes(effects.length > 0 ? bloatBytes : null)}${effects.length > 0 && unknownCount > 0 ? `, not counting ${formatCounted(unknownCount, "index", "indexes")} of unknown bloat` : ""}.`,
  ].join(" ");
}
