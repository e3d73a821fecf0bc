import { type Figures, type Layout, NO_FIGURES } from "../catalog/model/figures.ts";
import {
  type BtreePiece,
  isBtreePiece,
  isPredictedPiece,
  type PagesPiece,
  type PredictedPiece,
  type ScanPiece,
} from "./model.ts";

// Joins the pieces of one pass, and makes figures of them. Pieces are sampled independently, so margins add in squares.

type NumberKey<Piece> = { [Key in keyof Piece]: Piece[Key] extends number ? Key : never }[keyof Piece];

function sums<Piece, Key extends NumberKey<Piece>>(a: Piece, b: Piece, keys: Key[]): Record<Key, number> {
  const entries = keys.map((key) => [key, (a[key] as number) + (b[key] as number)]);
  return Object.fromEntries(entries);
}

function sumIfKnown(a: number | null, b: number | null): number | null {
  return a === null || b === null ? null : a + b;
}

type Weighted = [value: number | null, weight: number];

function weighted(
  [a, aWeight]: Weighted,
  [b, bWeight]: Weighted,
  add: (a: number, b: number) => number,
): number | null {
  if (a === null || b === null || aWeight + bWeight === 0) return a ?? b;
  return add(a * aWeight, b * bWeight) / (aWeight + bWeight);
}

function mean(a: Weighted, b: Weighted): number | null {
  return weighted(a, b, (x, y) => x + y);
}

function marginOfMean(a: Weighted, b: Weighted): number | null {
  return weighted(a, b, Math.hypot);
}

/** Each map spans the whole file. If that grew, the later map's cells are a multiple of the earlier one's. */
function overlay(earlier: BtreePiece, later: BtreePiece): Partial<BtreePiece> {
  const map = structuredClone(later);
  earlier.mapLeafPages.forEach((leafPages, cell) => {
    const at = Math.floor((cell * earlier.mapCellPages) / later.mapCellPages);
    map.mapLeafDensity[at] = mean(
      [map.mapLeafDensity[at] ?? null, map.mapLeafPages[at] ?? 0],
      [earlier.mapLeafDensity[cell] ?? null, leafPages],
    );
    for (const kind of ["mapLeafPages", "mapInternalPages", "mapFreePages"] as const)
      map[kind][at] = (map[kind][at] ?? 0) + (earlier[kind][cell] ?? 0);
  });
  const { mapCellPages, mapLeafPages, mapInternalPages, mapFreePages, mapLeafDensity } = map;
  return { mapCellPages, mapLeafPages, mapInternalPages, mapFreePages, mapLeafDensity };
}

function joinBtree(a: BtreePiece, b: BtreePiece, blockBytes: number): BtreePiece {
  const totals = sums(a, b, [
    ...(["internalPages", "leafPages", "emptyPages", "deletedPages", "leafFreeBytes"] as const),
    ...(["rebuiltBytes", "freePageBytes", "unmergedBytes", "entries", "visitedTablePages"] as const),
    ...(["sequentialLinks", "forwardJumps", "backwardJumps"] as const),
  ]);
  const { leafPages, leafFreeBytes, backwardJumps } = totals;
  // A page's header and special space hold no entries.
  const capacityBytes = leafPages * (blockBytes - 40);
  return {
    ...a,
    ...totals,
    ...overlay(a, b),
    avgLeafDensity: leafPages > 0 ? 100 - (100 * leafFreeBytes) / capacityBytes : null,
    leafFragmentation: leafPages > 0 ? (100 * backwardJumps) / leafPages : null,
    densityMargin: marginOfMean([a.densityMargin, a.leafPages], [b.densityMargin, b.leafPages]),
    fragmentationMargin: marginOfMean(
      [a.fragmentationMargin, a.leafPages],
      [b.fragmentationMargin, b.leafPages],
    ),
    rebuiltMarginBytes: Math.hypot(a.rebuiltMarginBytes, b.rebuiltMarginBytes),
    deadRowBytes: sumIfKnown(a.deadRowBytes, b.deadRowBytes),
    deadEntries: sumIfKnown(a.deadEntries, b.deadEntries),
    densityHistogram: a.densityHistogram.map((leaves, bar) => leaves + (b.densityHistogram[bar] ?? 0)),
  };
}

function joinPages(a: PagesPiece, b: PagesPiece): PagesPiece {
  return {
    ...(isPredictedPiece(a) && isPredictedPiece(b)
      ? { ...b, ...sums(a, b, ["linkedPages", "visitedTablePages"]) }
      : a),
    ...sums(a, b, ["freeBytes", "capacityBytes"]),
    counts: sums(a.counts, b.counts, Object.keys(a.counts)),
    freeMargin: marginOfMean([a.freeMargin, a.capacityBytes], [b.freeMargin, b.capacityBytes]),
  };
}

/** `b` starts where `a` ends. What only the first piece knows, such as the dead edges, is kept. */
export function joinPieces(a: ScanPiece, b: ScanPiece, blockBytes: number): ScanPiece {
  return {
    ...(isBtreePiece(a) ? joinBtree(a, b as BtreePiece, blockBytes) : joinPages(a, b as PagesPiece)),
    ...sums(a, b, ["scannedPages", "pagesHit", "pagesRead", "elapsedMs"]),
    endBlock: b.endBlock,
    sampled: a.sampled || b.sampled,
  };
}

/** Adds the cost of a first sample that a larger one has replaced. */
export function addCostOf(discarded: ScanPiece, result: ScanPiece): ScanPiece {
  return { ...result, ...sums(discarded, result, ["pagesHit", "pagesRead", "elapsedMs"]) };
}

const UNCHECKED = "Dead tuples were not checked, so the bloat may be higher.";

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

function predictedFigures(piece: PredictedPiece): Partial<Figures> {
  const { rebuiltBytes, deadRowBytes } = piece;
  return {
    ...pagesFigures(piece),
    rebuiltBytes,
    rebuiltMarginBytes: piece.rebuiltMarginBytes,
    deadRowBytes,
    sparseLeafBytes: piece.sparsePageBytes,
    freePageBytes: piece.freePageBytes,
    entryCount: piece.entries,
    deadEntryPercent: percent(piece.deadEntries, piece.entries ?? 0),
    visitedTablePages: piece.visitedTablePages,
    caveat: rebuiltBytes !== null && deadRowBytes === null ? UNCHECKED : null,
  };
}

function ownFigures(piece: ScanPiece, blockBytes: number): Partial<Figures> {
  if (isBtreePiece(piece)) return btreeFigures(piece, blockBytes);
  return isPredictedPiece(piece) ? predictedFigures(piece) : pagesFigures(piece);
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
  return Object.assign(figures, ownFigures(piece, blockBytes));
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
