import type { Source } from "../../clusters/model.ts";

/**
 * One measurement of one table. Sizes count its TOAST table, and leave out every index, the TOAST table's too.
 * What was not measured is null. A margin is half of a 95% interval.
 */
export interface TableSpace {
  /** `exact` and `sampled` are our extension, and `rows` is a row sample. Null when only the size is known. */
  source: Source | null;
  sizeBytes: number;
  /** The size after VACUUM FULL. It can be above `sizeBytes`. */
  rebuiltBytes: number | null;
  rebuiltMarginBytes: number | null;
  /** The TOAST table's part of `sizeBytes`, and of `rebuiltBytes`. */
  toastBytes: number;
  toastRebuiltBytes: number | null;
  liveRows: number | null;
  /** Dead tuples that VACUUM has yet to remove. A row sample cannot see them. */
  deadTupleBytes: number | null;
  /** Values of dropped columns, which stay in each row until it is rewritten. */
  droppedColumnBytes: number | null;
  /** The ends of the two files that hold no live row, which a plain VACUUM can cut off. */
  emptyTailBytes: number | null;
  /** Why `rebuiltBytes` may mislead or is missing, in a sentence or two. */
  caveat: string | null;
  /** The pages that the figures rest on. */
  scannedPages: number | null;
  /** Time spent measuring, without pauses. */
  scanMs: number | null;
}

/** Of a table whose size alone is known, spread under that size. */
export const UNMEASURED_TABLE: Omit<TableSpace, "sizeBytes" | "toastBytes"> = {
  source: null,
  rebuiltBytes: null,
  rebuiltMarginBytes: null,
  toastRebuiltBytes: null,
  liveRows: null,
  deadTupleBytes: null,
  droppedColumnBytes: null,
  emptyTailBytes: null,
  caveat: null,
  scannedPages: null,
  scanMs: null,
};
