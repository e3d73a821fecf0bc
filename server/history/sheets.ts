import { figuresWith, type MeasuredLayout, reclaimableBytes } from "../catalog/model/figures.ts";
import type { IndexEvent } from "../catalog/model/listing.ts";
import { fieldsOf, sheet, withSummary } from "../platform/exports/sheet.ts";
import { HISTORY_FIGURES, type HistoryPoint, type HorizonPoint } from "./model.ts";

// A layout is stored as parallel arrays. These give it a row for each bar and each cell.

type Taken = Pick<MeasuredLayout, "measuredAt" | "source">;

export interface HistogramStep extends Taken {
  fromDensityPercent: number;
  toDensityPercent: number;
  leafPages: number;
}

export function histogramSteps({ measuredAt, source, densityHistogram }: MeasuredLayout): HistogramStep[] {
  const stepPoints = 100 / densityHistogram.length;
  return densityHistogram.map((leafPages, step) => ({
    measuredAt,
    source,
    fromDensityPercent: step * stepPoints,
    toDensityPercent: (step + 1) * stepPoints,
    leafPages,
  }));
}

export interface PageMapCell extends Taken {
  firstBlock: number;
  cellPages: number;
  leafPages: number;
  internalPages: number | null;
  freePages: number | null;
  leafDensityPercent: number | null;
}

export function pageMapCells({ measuredAt, source, pageMap }: MeasuredLayout): PageMapCell[] {
  return pageMap.leafPages.map((leafPages, cell) => ({
    measuredAt,
    source,
    firstBlock: cell * pageMap.cellPages,
    cellPages: pageMap.cellPages,
    leafPages,
    internalPages: pageMap.internalPages[cell] ?? null,
    freePages: pageMap.freePages[cell] ?? null,
    leafDensityPercent: pageMap.leafDensityPercents[cell] ?? null,
  }));
}

export const MAIN_FIGURES = [
  ...new Set(["measuredAt", "source", "sizeBytes", "reclaimableBytes", ...figuresWith("csv", "main")]),
].join(" ");

export const RAW_FIGURES = figuresWith("csv", "raw").join(" ");

export const LAST_FIGURES = figuresWith("csv", "last");

/** Where a chart lifts its pen depends on the range that it shows, so that is left out. */
type StoredPoint = Omit<HistoryPoint, "startsSegment">;

export const HISTORY = withSummary(
  sheet<StoredPoint>("index-{id}-history", `${MAIN_FIGURES} ${RAW_FIGURES}`, (point) => ({
    reclaimableBytes: reclaimableBytes(point),
  })),
  HISTORY_FIGURES,
  LAST_FIGURES,
);

export const INDEX_EVENTS = sheet<IndexEvent>("index-{id}-events", "at kind detail");

export const HORIZON_POINTS = withSummary(
  sheet<Omit<HorizonPoint, "startsSegment">>(
    "index-{id}-horizons",
    "at ageTransactions holderKind holderName holderXid holderSince holderDetail holderIsActive",
    ({ holder }) => fieldsOf(holder, ["kind", "name", "xid", "since", "detail", "isActive"], "holder"),
  ),
  ["ageTransactions"],
);

export const HISTOGRAMS = sheet<HistogramStep>(
  "index-{id}-histograms",
  "measuredAt source fromDensityPercent toDensityPercent leafPages",
);

export const PAGE_MAPS = sheet<PageMapCell>(
  "index-{id}-page-maps",
  "measuredAt source firstBlock cellPages leafPages internalPages freePages leafDensityPercent",
);
