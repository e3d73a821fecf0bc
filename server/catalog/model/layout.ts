/** A B-tree's file in at most 256 equal cells. The counts are of pages that the scan read. */
export interface PageMap {
  /** Cell `n` starts at block `n * cellPages`. */
  cellPages: number;
  leafPages: number[];
  internalPages: number[];
  /** Deleted, half-dead or never used. */
  freePages: number[];
  /** Null where no leaf was read. */
  leafDensityPercents: (number | null)[];
}

export interface Layout {
  /** Leaves in 20 steps of density: 0 to 5%, 5 to 10%, and so on. A sample is scaled to the whole index. */
  densityHistogram: number[];
  pageMap: PageMap;
}

export interface MeasuredLayout extends Layout {
  measuredAt: string;
  source: "exact" | "sampled";
}
