import type { Figures } from "../../catalog/model/figures.ts";
import type { RangeCheck } from "../../catalog/model/range-check.ts";
import type { Cost } from "../../clusters/model.ts";

// How much of its table a search through a BRIN index reads.

export type RangeFigures = Partial<
  Pick<
    Figures,
    | "searchReadPercent"
    | "searchReadMarginPoints"
    | "rebuiltReadPercent"
    | "leastReadPercent"
    | "unsummarizedPercent"
  >
> & { rangeCheck: RangeCheck };

export interface MeasuredRanges {
  figures: RangeFigures;
  cost: Cost;
}

export interface RangedIndex {
  oid: number;
  tableOid: number;
  tableBytes: number;
  /** By its storage option, and so after a rebuild. */
  pagesPerRange: number;
}

export function uncheckedRanges(tableBytes: number, notChecked: string | null): MeasuredRanges {
  const unknown = {
    keyPosition: null,
    summarizedReadPercent: null,
    multiOpclass: null,
    multiReadPercent: null,
  };
  return {
    figures: { rangeCheck: { tableBytes, ...unknown, isPartial: false, notChecked } },
    cost: { pagesVisited: 0, pagesRead: 0, scanMs: 0 },
  };
}
