import type { ColumnSample } from "../model.ts";
import type { Side } from "./tuples.ts";

// How often a column's values repeat, allowing for what ANALYZE's sample can miss.

const STANDARD_ERRORS = 3;
/** A value that the sample held fewer times may be on the list of common ones by chance. */
const SURELY_COMMON_COUNT = 10;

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

/**
 * ANALYZE's distinct count assumes that values repeat evenly, and is far too low for a long tail. It is n·d over
 * (n − f + f·q), for d values among n rows, f of them seen once, and a share q drawn. So the `most` side takes as
 * lone the largest f that the count allows, which is when no value was seen more often but the listed ones.
 */
function mostLoneShare(distinct: number, listedKeys: number, valueShare: number, sampling: Sampling): number {
  const { rows, sampledRows } = sampling;
  const valueRows = valueShare * sampledRows;
  const seenOnce = (valueRows * (distinct - listedKeys)) / (valueRows + distinct * (1 - sampledRows / rows));
  return seenOnce / sampledRows;
}

export function spreadOfKeys(sample: ColumnSample, sampling: Sampling, side: Side): KeySpread {
  const { rows, sampledRows } = sampling;
  const { nullShare, commonShares } = sample;
  const distinct = sample.distinct > 0 ? sample.distinct : -(sample.distinct || nullShare - 1) * rows;
  const isWhole = sampledRows >= rows;
  const isComplete = isWhole || distinct <= commonShares.length;
  const hotShares = commonShares.filter((share) => isComplete || share * sampledRows >= SURELY_COMMON_COUNT);
  const restShare = Math.max(0, 1 - nullShare - hotShares.reduce((total, share) => total + share, 0));
  const restKeys = Math.min(Math.max(1, distinct - hotShares.length), restShare * rows);
  const even = { nullShare, hotShares, repeatedShare: restShare, repeatedKeys: restKeys, loneShare: 0 };
  if (side === "least" || isWhole) return even;
  if (isComplete || restKeys === 0) return { ...even, loneShare: shareMargin(0, sampling) };
  const loneShare = Math.min(restShare, mostLoneShare(distinct, hotShares.length, 1 - nullShare, sampling));
  const repeatedShare = restShare - loneShare;
  return {
    ...{ nullShare, hotShares, repeatedShare },
    repeatedKeys: Math.min(restKeys, repeatedShare * rows),
    loneShare: loneShare + shareMargin(loneShare, sampling),
  };
}

export function countKeys(
  { nullShare, hotShares, repeatedKeys, loneShare }: KeySpread,
  rows: number,
): number {
  return Math.max(1, (nullShare > 0 ? 1 : 0) + hotShares.length + repeatedKeys + loneShare * rows);
}
