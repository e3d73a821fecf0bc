import type { MeasuredLayout } from "../catalog/model/layout.ts";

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
