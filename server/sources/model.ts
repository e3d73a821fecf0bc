import type { Figures, ReadPath } from "../catalog/model/figures.ts";

// What the sources read: pieces from the extension's scan functions, and the catalog's statistics.

interface Piece {
  indexSize: number;
  fileNode: number;
  endBlock: number;
  sampled: boolean;
  scannedPages: number;
  readPath: ReadPath;
  pagesHit: number;
  pagesRead: number;
  elapsedMs: number;
}

export interface BtreePiece extends Piece {
  treeLevel: number;
  internalPages: number;
  leafPages: number;
  emptyPages: number;
  deletedPages: number;
  avgLeafDensity: number | null;
  leafFreeBytes: number;
  densityMargin: number | null;
  leafFragmentation: number | null;
  fragmentationMargin: number | null;
  rebuiltBytes: number;
  rebuiltMarginBytes: number;
  deadRowBytes: number | null;
  freePageBytes: number;
  unmergedBytes: number;
  entries: number;
  deadEntries: number | null;
  sequentialLinks: number;
  forwardJumps: number;
  backwardJumps: number;
  leftDeadLeaves: number | null;
  rightDeadLeaves: number | null;
  leftWalkCutShort: boolean | null;
  rightWalkCutShort: boolean | null;
  densityHistogram: number[];
  mapCellPages: number;
  mapLeafPages: number[];
  mapInternalPages: number[];
  mapFreePages: number[];
  mapLeafDensity: (number | null)[];
  visitedTablePages: number;
}

export interface PagesPiece extends Piece {
  counts: Record<string, number>;
  freeBytes: number;
  capacityBytes: number;
  freeMargin: number | null;
}

/** From `leafwatch_predict`. From `rebuiltBytes` to `carried`, the figures cover the earlier pieces too. */
export interface PredictedPiece extends PagesPiece {
  rebuiltBytes: number | null;
  rebuiltMarginBytes: number | null;
  deadRowBytes: number | null;
  sparsePageBytes: number | null;
  freePageBytes: number | null;
  entries: number | null;
  deadEntries: number | null;
  carried: number[];
  linkedPages: number;
  visitedTablePages: number;
}

export type ScanPiece = BtreePiece | PagesPiece | PredictedPiece;

export function isPredictedPiece(piece: ScanPiece): piece is PredictedPiece {
  return "carried" in piece;
}

export function isBtreePiece(piece: ScanPiece): piece is BtreePiece {
  return "leafPages" in piece;
}

/** How closely one pass over an index looks. */
export interface Pass {
  /** Null reads every page. */
  samplePages: number | null;
  /** 0 leaves the table alone. */
  tablePages: number;
  /** Leaves and table pages for the walk at each end of the key order. */
  edgePages: number;
  /** Calls `leafwatch_predict`, for a kind that `hasPageModel` where the capabilities say `predictsKinds`. */
  predicts?: boolean;
  /** It may visit as many pages again by their links. */
  followsLinks?: boolean;
}

/** One call: a pass, or its share for a block range. */
export interface PieceRequest extends Pass {
  range: { firstBlock: number; blockCount: number } | null;
}

/** An unfinished pass, from which another run can go on. */
export interface ScanProgress {
  pass: Pass;
  /** The file's length when the pass began. Later pages are left out, so that writers cannot prolong it. */
  filePages: number;
  done: ScanPiece;
}

/** Whether the set-up script's function can be called, exists but is closed to this role, or is not there. */
export type StatisticsAccess = "function" | "needs-grant" | "absent";

/** What ANALYZE found in a column, without any of its values. */
export interface ColumnSample {
  nullShare: number;
  /** Of values that are not null, as the table stores them, rounded down. */
  averageBytes: number;
  /** As in pg_stats: a count, or below zero a share of the rows. 0 is unknown. */
  distinct: number;
  /** The share of rows that each of the most common values has, largest first. */
  commonShares: number[];
}

export interface IndexColumn {
  /** False for an INCLUDE column. */
  isKey: boolean;
  isExpression: boolean;
  /** Null for a type of variable width. */
  fixedBytes: number | null;
  alignmentBytes: number;
  isNullable: boolean;
  /** The index stores it as another type than the table, and perhaps shorter. */
  isConverted: boolean;
  /** The longest list of common values that ANALYZE keeps. */
  statisticsTarget: number;
  /** Null if there is none, or this role may not see it. */
  sample: ColumnSample | null;
}

/** What the catalog says of one B-tree. It holds no names. */
export interface IndexStatistics {
  /** A build, VACUUM or ANALYZE records these two together. Null if none has. */
  indexRows: number | null;
  indexPages: number;
  tableRows: number | null;
  /** How many rows ANALYZE samples. */
  sampleRows: number;

  /** The table's counters. Null on a standby, and where nothing has been counted since a reset. */
  liveRows: number | null;
  /** Without the old versions of HOT updates, which have no entry of their own. */
  deadRows: number | null;
  rowsChangedSinceAnalyze: number | null;
  /** Whether the counters have seen an ANALYZE. Null where they are unknown. */
  isAnalyzed: boolean | null;

  isUnique: boolean;
  isPartial: boolean;
  isToast: boolean;
  /** The `deduplicate_items` option. */
  allowsDeduplication: boolean;
  /** Whether equal keys are always the same bytes. Null if only an extension's own function can tell. */
  isEqualImage: boolean | null;
  /** Its expressions compute new values, and do not hand on a stored one. */
  computesValues: boolean;
  /** Whether the table keeps values out of line, and how many of its columns can go there. */
  hasToastedValues: boolean | null;
  toastableColumns: number;
  columns: IndexColumn[];
}

export type RebuiltEstimate = Pick<Figures, "rebuiltBytes" | "leastRebuiltBytes" | "caveat">;
