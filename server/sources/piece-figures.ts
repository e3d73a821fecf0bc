import { type Figures, NO_FIGURES } from "../catalog/model/figures.ts";
import type { Layout } from "../catalog/model/layout.ts";
import { type BtreePiece, isBtreePiece, type PagesPiece, type ScanPiece } from "./model/piece.ts";

const UNCHECKED = "Dead rows were not looked for, so a rebuild may give back more.";

function hundredths(value: number | null): number | null {
  return value === null ? null : Math.round(100 * value) / 100;
}

function percent(part: number | null, whole: number): number | null {
  return part === null || whole === 0 ? null : hundredths((100 * part) / whole);
}

function btreeFigures(piece: BtreePiece, blockBytes: number): Partial<Figures> {
  const { deadRowBytes, freePageBytes } = piece;
  const links = piece.sequentialLinks + piece.forwardJumps + piece.backwardJumps;
  const rebuiltBytes = blockBytes * Math.ceil(piece.rebuiltBytes / blockBytes);
  return {
    treeLevel: piece.treeLevel,
    internalPages: piece.internalPages,
    leafPages: piece.leafPages,
    emptyPages: piece.emptyPages,
    deletedPages: piece.deletedPages,
    unmergedBytes: piece.unmergedBytes,
    visitedTablePages: piece.visitedTablePages,
    leftDeadLeaves: piece.leftDeadLeaves,
    rightDeadLeaves: piece.rightDeadLeaves,
    leftWalkCutShort: piece.leftWalkCutShort,
    rightWalkCutShort: piece.rightWalkCutShort,
    rebuiltBytes,
    deadRowBytes,
    freePageBytes,
    caveat: deadRowBytes === null ? UNCHECKED : null,
    leafDensityPercent: hundredths(piece.avgLeafDensity),
    densityMarginPoints: hundredths(piece.densityMargin),
    leafFragmentationPercent: hundredths(piece.leafFragmentation),
    fragmentationMarginPoints: hundredths(piece.fragmentationMargin),
    sequentialPercent: percent(piece.sequentialLinks, links),
    forwardJumpPercent: percent(piece.forwardJumps, links),
    rebuiltMarginBytes: Math.round(piece.rebuiltMarginBytes),
    sparseLeafBytes: piece.indexSize - rebuiltBytes - (deadRowBytes ?? 0) - freePageBytes,
    entryCount: piece.entries,
    deadEntryPercent: percent(piece.deadEntries, piece.entries),
  };
}

function pagesFigures({ counts, freeBytes, capacityBytes, freeMargin }: PagesPiece): Partial<Figures> {
  return { counts, freePercent: percent(freeBytes, capacityBytes), freeMarginPoints: hundredths(freeMargin) };
}

/** Of a finished pass. */
export function pieceFigures(piece: ScanPiece, blockBytes: number): Figures {
  const { readPath, scannedPages, pagesHit, pagesRead } = piece;
  const figures: Figures = {
    ...NO_FIGURES,
    readPath,
    scannedPages,
    pagesHit,
    pagesRead,
    source: piece.sampled ? "sampled" : "exact",
    sizeBytes: piece.indexSize,
    scanMs: piece.elapsedMs,
  };
  // A second spread in one literal is many times slower, and this runs for every index.
  return Object.assign(figures, isBtreePiece(piece) ? btreeFigures(piece, blockBytes) : pagesFigures(piece));
}

export function pieceLayout(piece: ScanPiece): Layout | null {
  if (!isBtreePiece(piece)) return null;
  return {
    densityHistogram: piece.densityHistogram,
    pageMap: {
      cellPages: piece.mapCellPages,
      leafPages: piece.mapLeafPages,
      internalPages: piece.mapInternalPages,
      freePages: piece.mapFreePages,
      leafDensityPercents: piece.mapLeafDensity.map(hundredths),
    },
  };
}
