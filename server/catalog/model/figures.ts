import type { Source } from "../../clusters/model.ts";

/** How pages were fetched: a read stream, look-ahead hints, or one block at a time. */
export type ReadPath = "stream" | "prefetch" | "plain";

/** One look at one index. What was not measured is null. A margin is half of a 95% interval. */
export interface Figures {
  /** Null when only the size is known. */
  source: Source | null;
  readPath: ReadPath | null;
  /** Why `rebuiltBytes` may mislead or is missing, in a sentence or two. */
  caveat: string | null;
  sizeBytes: number | null;
  treeLevel: number | null;
  internalPages: number | null;
  leafPages: number | null;
  emptyPages: number | null;
  deletedPages: number | null;
  /** Null for an index without leaves (`leafPages` is 0: it is empty), and for other kinds than B-tree. */
  leafDensityPercent: number | null;
  densityMarginPoints: number | null;
  /** Leaves whose right sibling lies earlier in the file. */
  leafFragmentationPercent: number | null;
  fragmentationMarginPoints: number | null;
  /** Links between leaves that lead straight on in the file, and those that jump ahead. The rest go back. */
  sequentialPercent: number | null;
  forwardJumpPercent: number | null;

  /** The size after REINDEX. It can be above `sizeBytes`. */
  rebuiltBytes: number | null;
  rebuiltMarginBytes: number | null;
  /**
   * From pgstattuple or an estimate: the smallest size that a rebuild could leave, which may be known where
   * `rebuiltBytes` is not. Only the newest measurement keeps it.
   */
  leastRebuiltBytes: number | null;
  /** These three add up to `sizeBytes - rebuiltBytes`. Leaves fuller than the fill factor make the second negative. */
  deadRowBytes: number | null;
  sparseLeafBytes: number | null;
  freePageBytes: number | null;
  /** The part of `sparseLeafBytes` that is duplicates not yet merged into posting lists. */
  unmergedBytes: number | null;
  entryCount: number | null;
  deadEntryPercent: number | null;
  /** Leaves at the start and the end of the key order that hold only dead entries. */
  leftDeadLeaves: number | null;
  rightDeadLeaves: number | null;
  /** The walk met its limit, so that count is a lower bound. */
  leftWalkCutShort: boolean | null;
  rightWalkCutShort: boolean | null;

  /** For other kinds than B-tree: the share of the index's usable space that is free. */
  freePercent: number | null;
  freeMarginPoints: number | null;
  /** For other kinds than B-tree: counts by name, such as `bucketPages`. */
  counts: Record<string, number> | null;

  /** The index pages that the figures rest on, and the table pages visited to find dead rows. */
  scannedPages: number | null;
  visitedTablePages: number | null;
  /** All pages touched: found in shared buffers, and asked of the operating system. */
  pagesHit: number | null;
  pagesRead: number | null;
  /** Time spent scanning, by the server's clock, without pauses. */
  scanMs: number | null;
}

export const NO_FIGURES: Figures = {
  source: null,
  readPath: null,
  caveat: null,
  sizeBytes: null,
  treeLevel: null,
  internalPages: null,
  leafPages: null,
  emptyPages: null,
  deletedPages: null,
  leafDensityPercent: null,
  densityMarginPoints: null,
  leafFragmentationPercent: null,
  fragmentationMarginPoints: null,
  sequentialPercent: null,
  forwardJumpPercent: null,
  rebuiltBytes: null,
  rebuiltMarginBytes: null,
  leastRebuiltBytes: null,
  deadRowBytes: null,
  sparseLeafBytes: null,
  freePageBytes: null,
  unmergedBytes: null,
  entryCount: null,
  deadEntryPercent: null,
  leftDeadLeaves: null,
  rightDeadLeaves: null,
  leftWalkCutShort: null,
  rightWalkCutShort: null,
  freePercent: null,
  freeMarginPoints: null,
  counts: null,
  scannedPages: null,
  visitedTablePages: null,
  pagesHit: null,
  pagesRead: null,
  scanMs: null,
};

export interface Measurement extends Figures {
  measuredAt: string;
}

/** What a rebuild would give back: 0 if it would not shrink the index. */
export function reclaimableBytes({
  sizeBytes,
  rebuiltBytes,
}: Pick<Figures, "sizeBytes" | "rebuiltBytes">): number | null {
  return sizeBytes === null || rebuiltBytes === null ? null : Math.max(0, sizeBytes - rebuiltBytes);
}
