import type { ColumnSample } from "../model.ts";
import type { Side } from "./tuples.ts";

// How often a column's values repeat, allowing for what ANALYZE's sample can miss.

const STANDARD_ERRORS = 3;
/** Above this count in the sample, the simple bound on a value's frequency is close enough. */
const LARGEST_FITTED_COUNT = 300;

export interface Sampling {
  rows: number;
  sampledRows: number;
}

/** A column's rows, as shares of all. */
export interface KeySpread {
  nullShare: number;
  /** One for each value that stands far out. */
  hotShares: number[];
  /** Values that repeat about equally often. */
  repeatedShare: number;
  repeatedKeys: number;
  /** Values that occur once. */
  loneShare: number;
}

/** How far a share seen in the sample can be from the truth, even if it was not seen at all. */
export function shareMargin(share: number, { rows, sampledRows }: Sampling): number {
  if (sampledRows >= rows) return 0;
  const variance = (Math.max(0, share * (1 - share)) / sampledRows) * (1 - sampledRows / rows);
  return STANDARD_ERRORS * (Math.sqrt(variance) + 1 / sampledRows);
}

/** The chance that at least `count` of a value's rows were drawn. */
function chanceOfAtLeast(count: number, rowsPerKey: number, drawnShare: number): number {
  let term = (1 - drawnShare) ** rowsPerKey;
  let below = 0;
  for (let drawn = 0; drawn < count && term > 0; drawn += 1) {
    below += term;
    term *= ((rowsPerKey - drawn) / (drawn + 1)) * (drawnShare / (1 - drawnShare));
  }
  return 1 - below;
}

interface Evidence {
  /** Of the sample's rows, those that are neither null nor hot, and those that are not null. */
  restRows: number;
  valueRows: number;
  hotKeys: number;
  distinct: number;
  drawnShare: number;
}

/**
 * If repeated values have this many rows each: the sampled rows that must be lone for ANALYZE to have reached
 * its count. That is n·d / (n − f + f·q), for d values among n rows, f of them seen once, and a share q drawn.
 */
function loneRowsGiven(rowsPerKey: number, evidence: Evidence): number {
  const { restRows, valueRows, hotKeys, distinct, drawnShare } = evidence;
  const seenOncePerRow = (1 - drawnShare) ** (rowsPerKey - 1);
  const seenPerRow = (1 - (1 - drawnShare) ** rowsPerKey) / (rowsPerKey * drawnShare);
  const weight = distinct * (1 - drawnShare);
  const unexplained =
    valueRows * (distinct - hotKeys - restRows * seenPerRow) - weight * restRows * seenOncePerRow;
  const perLoneRow = valueRows * (1 - seenPerRow) + weight * (1 - seenOncePerRow);
  return perLoneRow > 0 ? Math.min(restRows, Math.max(0, unexplained / perLoneRow)) : restRows;
}

/** The count in the sample from which a value is sure to be on the list of common ones. */
function listedFromCount(counts: number[], listLimit: number, meanCount: number): number {
  const afterLast = (counts.at(-1) ?? Number.POSITIVE_INFINITY) + 1;
  if (counts.length >= listLimit) return afterLast;
  // A list with room left holds all that are two standard errors above the rest.
  return Math.min(afterLast, Math.ceil((1 + Math.sqrt(meanCount + 1.5)) ** 2));
}

/**
 * ANALYZE's distinct count assumes that values repeat evenly, and is far too low for a long tail. So the `most`
 * side takes the longest tail of lone values that both that count and the list of common values allow.
 */
export function spreadOfKeys(
  sample: ColumnSample,
  listLimit: number,
  sampling: Sampling,
  side: Side,
): KeySpread {
  const { rows, sampledRows } = sampling;
  const { nullShare, commonShares } = sample;
  const sum = (shares: number[]): number => shares.reduce((total, share) => total + share, 0);
  const distinct = sample.distinct > 0 ? sample.distinct : -(sample.distinct || nullShare - 1) * rows;
  const drawnShare = Math.min(1, sampledRows / rows);
  const unlistedRows = Math.max(0, 1 - nullShare - sum(commonShares)) * sampledRows;
  const counts = commonShares.map((share) => Math.round(share * sampledRows));
  const listedFrom = listedFromCount(counts, listLimit, unlistedRows / Math.max(1, distinct - counts.length));
  const isComplete = drawnShare === 1 || distinct <= counts.length;
  const hotShares = commonShares.filter((share) => isComplete || share * sampledRows >= 2 * listedFrom);
  const restShare = Math.max(0, 1 - nullShare - sum(hotShares));
  const restKeys = Math.min(Math.max(1, distinct - hotShares.length), restShare * rows);
  const even = { nullShare, hotShares, repeatedShare: restShare, repeatedKeys: restKeys, loneShare: 0 };
  if (side === "least" || drawnShare === 1) return even;
  if (isComplete || restKeys === 0) return { ...even, loneShare: shareMargin(0, sampling) };

  const restRows = restShare * sampledRows;
  const valueRows = (1 - nullShare) * sampledRows;
  const evidence = { restRows, valueRows, hotKeys: hotShares.length, distinct, drawnShare };
  const listed = counts.filter((count) => count >= listedFrom).length - hotShares.length;
  const mostListed = listed + 2 * Math.sqrt(listed) + 2;
  let fewest = (restShare * rows) / restKeys;
  let most = Math.max(fewest, (2 * listedFrom) / drawnShare);
  // The more often repeated values repeat, the longer the tail, and the more of them would be on the list.
  for (let step = 0; step < 16 && listedFrom <= LARGEST_FITTED_COUNT; step += 1) {
    const rowsPerKey = Math.sqrt(fewest * most);
    const keys = (restRows - loneRowsGiven(rowsPerKey, evidence)) / (rowsPerKey * drawnShare);
    if (keys * chanceOfAtLeast(listedFrom, rowsPerKey, drawnShare) <= mostListed) fewest = rowsPerKey;
    else most = rowsPerKey;
  }
  const loneShare = loneRowsGiven(most, evidence) / sampledRows;
  const repeatedShare = restShare - loneShare;
  return {
    ...{ nullShare, hotShares, repeatedShare },
    repeatedKeys: (repeatedShare * rows) / most,
    loneShare: loneShare + shareMargin(loneShare, sampling),
  };
}

export function countKeys(
  { nullShare, hotShares, repeatedKeys, loneShare }: KeySpread,
  rows: number,
): number {
  return Math.max(1, (nullShare > 0 ? 1 : 0) + hotShares.length + repeatedKeys + loneShare * rows);
}
