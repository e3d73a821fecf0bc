import type { ReadPath } from "../../catalog/model/figures.ts";

// Rows of the extension's scan functions, for one block range or for several put together.

interface Piece {
  indexSize: number;
  fileNode: number;
  startBlock: number;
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

export type ScanPiece = BtreePiece | PagesPiece;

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
