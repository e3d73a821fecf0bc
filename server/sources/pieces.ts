import { type BtreePiece, isBtreePiece, type PagesPiece, type ScanPiece } from "./model/piece.ts";

// Puts the pieces of one pass together. Their draws are independent, so margins add in squares.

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

type PageMap = Pick<
  BtreePiece,
  "mapCellPages" | "mapLeafPages" | "mapInternalPages" | "mapFreePages" | "mapLeafDensity"
>;

/** Each map spans the whole file. If that grew, the later map's cells are a multiple of the earlier one's. */
function overlay(earlier: PageMap, later: PageMap): PageMap {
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
    ...a,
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

/** A pass that was set aside still cost something. */
export function addCostOf(discarded: ScanPiece, result: ScanPiece): ScanPiece {
  return { ...result, ...sums(discarded, result, ["pagesHit", "pagesRead", "elapsedMs"]) };
}
