import type { Figures } from "../../catalog/model/figures.ts";

// What goes into a prediction for other kinds than B-tree where no page of the index can be read.

/** The truth is likely between the two. */
export interface Range {
  least: number;
  most: number;
}

/** What the catalog says of one index and its table. Counts are as of the last build, VACUUM or ANALYZE. */
export interface KindFacts {
  oid: number;
  tableOid: number;
  accessMethod: string;
  /** The extension that owns the access method. */
  extension: string | null;
  fileNode: number;
  sizeBytes: number;
  /** The storage options that are numbers. */
  options: Record<string, number>;
  isPartial: boolean;
  /** The first key's type, and its modifier: a vector's dimensions. */
  keyType: string;
  keyModifier: number;
  countedRows: number | null;
  countedPages: number;
  tablePages: number;
  tableCountedRows: number | null;
  tableCountedPages: number;
  /** The width that the planner takes a row to have before any ANALYZE. */
  guessedRowBytes: number;
  /** How many rows ANALYZE samples. */
  sampleRows: number;
  /** The table's counters. Null on a standby, and where nothing has been counted since a reset. */
  liveRows: number | null;
  deadRows: number | null;
}

/** So many keys, with so many rows each. */
export interface Keys {
  rows: number;
  keys: number;
}

/** The live rows that a build would index. */
export interface IndexedRows {
  from: "row sample" | "table scan" | "statistics";
  /** Those that meet the predicate. */
  rows: Range;
  /** Those of them whose key is not null. */
  entries: Range;
  /** The mean bytes of the columns that are indexed. Only a row sample gives this and the next two. */
  valueBytes: number | null;
  /** Ways in which the keys may repeat. */
  repeats: Keys[][] | null;
  /** The sizes of the keys that are not null, and the share that each size has. */
  keySizes: { bytes: number; share: number }[] | null;
}

/** What a trial build predicted of a rebuild, and for how many live rows. */
export interface TrialState {
  fileNode: number;
  /** Absent unless the index sets one. */
  fillFactorPercent?: number;
  sizeBytes: number;
  marginBytes: number;
  rows: number;
  /** The index's own size at the time, and the width of the values in its best-known state. */
  fileBytes: number;
  valueBytes: number | null;
  atMs: number;
}

/** The state in which an index's file had the fewest bytes per live row. It is stored as it is. */
export interface BestState {
  fileNode: number;
  fillFactorPercent: number | null;
  sizeBytes: number;
  /** The fewest that it may have had. */
  rows: number;
  valueBytes: number | null;
  /** It is no worse than the file was when first seen after a rebuild, so it is known to be healthy. */
  isFresh: boolean;
  /** The last trial build. Only an operation writes it, and the store keeps it through every snapshot. */
  trial?: TrialState;
}

export interface WantedIndex {
  oid: number;
  /** What the last prediction returned. One of an earlier file shows that the index was rebuilt. */
  bestState: BestState | null;
  /** From our extension's scan of its table in this run. Used if the rows cannot be sampled. */
  liveRows?: number | null;
}

export interface Prediction {
  /** `caveat` says which method was used, or why there is no `rebuiltBytes`. */
  figures: Figures;
  /** Null if neither gave an answer. */
  method: "arithmetic" | "trial build" | "best state" | null;
  /** To be stored, and passed in next time. */
  bestState: BestState | null;
}
