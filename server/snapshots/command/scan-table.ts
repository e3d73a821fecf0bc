import { type Figures, NO_FIGURES, reclaimableBytes } from "../../catalog/model/figures.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import {
  formatBytes,
  formatCounted,
  formatDuration,
  formatPercent,
} from "../../platform/format/quantities.ts";
import { type Column, formatTable } from "../../platform/terminal/terminal.ts";
import type { Candidate, Outcome } from "../model.ts";
import type { MeasuredDatabase } from "./measure-once.ts";

/** These names are public: scripts read them from JSON and CSV. */
export interface ScanRow
  extends Figures,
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

function toRow({ database, index }: Candidate, outcome: Outcome, partitionOf: string | null): ScanRow {
  const { schema, name, table, tableSchema, accessMethod, fillFactorPercent, quotedName, counters } = index;
  const figures = outcome.figures ?? NO_FIGURES;
  return {
    ...{
      database: database.name,
      schema,
      name,
      table,
      tableSchema,
      quotedName,
      accessMethod,
      fillFactorPercent,
    },
    ...{ partitionOf, partitionCount: null },
    ...figures,
    reclaimableBytes: reclaimableBytes(figures),
    scanCount: counters?.scanCount ?? null,
    entriesRead: counters?.entriesRead ?? null,
    skipReason: outcome.skip?.reason ?? null,
  };
}

export function toScanRows({ chosen, outcomeOf }: MeasuredDatabase): ScanRows {
  const parents = chosen.filter(({ index }) => index.isPartitioned);
  const names = new Map(parents.map(({ index }) => [index.oid, index.quotedName]));
  const indexes = chosen
    .filter(({ index }) => !index.isPartitioned)
    .map((one) => toRow(one, outcomeOf(one.index), names.get(one.index.parentOid ?? 0) ?? null));
  const partitionedIndexes = parents.map((parent) => ({
    ...toRow(parent, outcomeOf(parent.index), null),
    partitionCount: indexes.filter(({ partitionOf }) => partitionOf === parent.index.quotedName).length,
  }));
  return { indexes, partitionedIndexes };
}

/** Below this share of an index, its waste is not worth explaining. */
const NOTABLE_SHARE = 0.1;

function figure(title: string, cell: (row: ScanRow) => string | null): Column<ScanRow> {
  return { title, align: "right", cell: (row) => cell(row) ?? "-" };
}

function withMargin(percent: number | null, marginPoints: number | null): string | null {
  if (percent === null) return null;
  return marginPoints ? `${formatPercent(percent)} ±${marginPoints.toFixed(1)}` : formatPercent(percent);
}

function shareBack({ reclaimableBytes, rebuiltMarginBytes, sizeBytes }: ScanRow): string | null {
  if (reclaimableBytes === null || !sizeBytes) return null;
  return withMargin((100 * reclaimableBytes) / sizeBytes, (100 * (rebuiltMarginBytes ?? 0)) / sizeBytes);
}

function mainCause(row: ScanRow): string | null {
  const causes: [string, number | null][] = [
    ["dead rows", row.deadRowBytes],
    ["sparse leaves", row.sparseLeafBytes],
    ["free pages", row.freePageBytes],
  ];
  const [cause, bytes] = causes.reduce((most, next) => ((next[1] ?? 0) > (most[1] ?? 0) ? next : most));
  const isNotable = bytes && (row.reclaimableBytes ?? 0) >= NOTABLE_SHARE * (row.sizeBytes ?? 0);
  return isNotable ? `mostly ${cause}` : null;
}

function remark(row: ScanRow, caveats: string[]): string {
  const { schema, table, skipReason, leafPages, freePercent, freeMarginPoints, counts, caveat } = row;
  const remarks = [
    schema === "pg_toast" && `TOAST of ${table}`,
    row.partitionCount !== null && formatCounted(row.partitionCount, "partition"),
    skipReason,
    leafPages === 0 && "empty",
    mainCause(row),
    freePercent !== null && `${withMargin(freePercent, freeMarginPoints)} free`,
    counts?.pendingPages && `${formatCounted(counts.pendingPages, "page")} pending`,
    caveat && `[${caveats.indexOf(caveat) + 1}]`,
  ];
  return remarks.filter(Boolean).join("; ");
}

export function scanTable(rows: ScanRow[], counted: ScanRow[]): string {
  if (rows.length === 0) return "This database has no indexes of its own.";
  const caveats = [...new Set(rows.flatMap(({ caveat }) => caveat ?? []))];
  const columns: Column<ScanRow>[] = [
    { title: "INDEX", align: "left", cell: ({ quotedName }) => quotedName },
    { title: "KIND", align: "left", cell: ({ accessMethod }) => accessMethod },
    figure("SIZE", ({ sizeBytes }) => (sizeBytes === null ? null : formatBytes(sizeBytes))),
    figure("BACK", ({ reclaimableBytes }) =>
      reclaimableBytes === null ? null : formatBytes(reclaimableBytes),
    ),
    figure("SHARE", shareBack),
    figure("DENSITY", (row) => withMargin(row.leafDensityPercent, row.densityMarginPoints)),
    figure("FRAGMENTED", (row) => withMargin(row.leafFragmentationPercent, row.fragmentationMarginPoints)),
    figure("SCAN", ({ scanMs }) => (scanMs === null ? null : formatDuration(scanMs))),
    { title: "SOURCE", align: "left", cell: ({ source }) => source ?? "-" },
    { title: "NOTE", align: "left", cell: (row) => remark(row, caveats) },
  ];
  const skipped = counted.filter(({ skipReason }) => skipReason !== null).length;
  return [
    formatTable(columns, rows),
    "",
    `${formatCounted(counted.length - skipped, "index", "indexes")} measured, ${skipped} skipped.`,
    "BACK is what a rebuild would give back, and SHARE is that as a part of the size. ± is a 95% margin, in points.",
    ...caveats.map((caveat, at) => `[${at + 1}] ${caveat}`),
  ].join("\n");
}
