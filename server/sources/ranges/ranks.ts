import { sum } from "../../platform/model/sums.ts";
import { Z_95 } from "../rows/draw.ts";

// Works out what fresh summaries would match, from where each range's values rank among the searched ones.

export interface Ranks {
  /** How many searches there are for each distinct value, in the order of the values. */
  searchCounts: number[];
  /** Of the rows, the share that are not null. */
  filledShare: number;
  /** A slot is `2n - 1` for the nth distinct value, and `2n` for anything between that and the next. */
  ranges: { pages: number; slots: number[] }[];
  /** The share of the table's ranges that these are. */
  sampledShare: number;
}

export interface Estimate {
  share: number;
  margin: number;
}

/** The share of the searches that a summary of these slots matches, if it leaves out its widest gaps. */
function matchedShare(slots: number[], upTo: number[], gapCount: number): number {
  const sorted = slots.toSorted((a, b) => a - b);
  const starts = sorted.map((slot) => upTo[Math.floor(slot / 2)] ?? 0);
  const ends = sorted.map((slot) => upTo[Math.ceil(slot / 2)] ?? 0);
  // A lone search falls between two neighbouring values by chance.
  const gaps = starts
    .slice(1)
    .map((start, at) => start - (ends[at] ?? 0))
    .filter((searches) => searches > 1)
    .sort((a, b) => b - a);
  return ((ends.at(-1) ?? 0) - (starts[0] ?? 0) - sum(gaps.slice(0, gapCount))) / (upTo.at(-1) ?? 1);
}

/** The share of the table that a search reads. Minmax has no gaps. */
export function readShare({ searchCounts, ranges, sampledShare }: Ranks, gapCount: number): Estimate {
  const upTo = [0];
  for (const count of searchCounts) upTo.push((upTo.at(-1) ?? 0) + count);
  const shares = ranges.map(({ slots }) => matchedShare(slots, upTo, gapCount));
  const share =
    sum(ranges.map(({ pages }, at) => pages * (shares[at] ?? 0))) / sum(ranges.map(({ pages }) => pages));
  const { length } = shares;
  const spread = sum(shares.map((one) => (one - share) ** 2)) / (length * Math.max(1, length - 1));
  // A sample that met only one kind of range shows no spread.
  const ofRanges = (1 - sampledShare) * (spread + (Z_95 / length) ** 2);
  const ofSearches = (share * (1 - share)) / sum(searchCounts);
  return { share, margin: Math.min(1, Z_95 * Math.sqrt(ofRanges + ofSearches)) };
}

/** The share of the table that holds the value of an average search. */
export function equalShare({ searchCounts, filledShare }: Ranks): number {
  const searches = sum(searchCounts);
  const pairs = sum(searchCounts.map((count) => count * (count - 1)));
  return (filledShare * pairs) / (searches * Math.max(1, searches - 1));
}
