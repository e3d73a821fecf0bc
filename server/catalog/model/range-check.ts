/** The ranges of a smaller table are not measured: reading all of it costs next to nothing. */
export const SMALLEST_RANGED_TABLE_BYTES = 1024 * 1024;

/** What the overlap figures of a BRIN index rest on, and what its advice needs beside them. */
export interface RangeCheck {
  tableBytes: number;
  /** The key column that was judged, from 1: the first that can be. */
  keyPosition: number | null;
  /** What a narrow search would read once every range has a summary. */
  summarizedReadPercent: number | null;
  /** The minmax-multi operator class that could replace the column's, and an estimate of what a search would then read. */
  multiOpclass: string | null;
  multiReadPercent: number | null;
  /** Some rows of the sampled ranges were not seen, so `rebuiltReadPercent` is a lower bound. */
  isPartial: boolean;
  /** What was not checked and why, in a sentence or two. */
  notChecked: string | null;
}
