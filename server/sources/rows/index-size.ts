import { sum, sumOf } from "../../platform/model/sums.ts";
import { alignUp, LINE_POINTER_BYTES } from "../estimate/pages.ts";
import { marginOfTotal, Z_95 } from "./draw.ts";
import { evenedOut, keyGroup, type Repeats, sampledRepeats, unclassedRows } from "./duplicates.ts";
import type { KeyCounts } from "./key-counts.ts";
import type { Btree } from "./model.ts";
import {
  type Build,
  type Built,
  buildBtree,
  INDEX_TUPLE_HEADER_BYTES,
  type KeyGroup,
  listedRowBytes,
  mergedBytes,
  type Prefix,
} from "./packing.ts";
import type { Predicted } from "./table-size.ts";
import type { IndexTally, Tallies, Tally } from "./tally.ts";

// The size of a B-tree after a rebuild.

/** Stands in for a value of variable width, where the sample found none. */
const UNSEEN_VALUE_BYTES = 32;

export interface Rebuilt extends Predicted, Built {
  /** The range that is left open by not knowing how often keys repeat. */
  leastBytes: number;
  mostBytes: number;
  /** The smallest of the likely sizes. */
  likelyLeastBytes: number;
  /** The margin of what is known only from the classed rows. */
  thinningBytes: number;
  entries: number;
  isOutOfReach: boolean;
}

function meanBytes({ classes }: Tally): number {
  return (
    sumOf(classes, ({ bytes, rows, keys }) => bytes * rows * keys) /
    sumOf(classes, ({ rows, keys }) => rows * keys)
  );
}

function rowsIn(groups: KeyGroup[]): number {
  return sumOf(groups, ({ rows, keys }) => rows * keys);
}

function scaled(groups: KeyGroup[], ratio: number): KeyGroup[] {
  return groups.map((group) => ({ ...group, keys: group.keys * ratio }));
}

function prefixesOf({ entries, prefixes }: IndexTally, tallies: Tallies): Prefix[] {
  return prefixes.map((prefix) => {
    const counts = sampledRepeats(prefix, tallies).likely.map((groups) => sumOf(groups, ({ keys }) => keys));
    return {
      sizeShare: Math.min(1, meanBytes(prefix) / meanBytes(entries) || 1),
      distinct: (Math.min(...counts) + Math.max(...counts)) / 2,
    };
  });
}

/** The classed rows give the mix of sizes, and all rows their total. */
function singleEntries(tally: Tally, { draw }: Tallies): KeyGroup[] {
  const groups = tally.classes.map(({ bytes, rows }) => keyGroup(bytes, 1, rows));
  const rows = sum(tally.rows);
  if (groups.length === 0 && rows > 0)
    groups.push(keyGroup(sum(tally.bytes) / rows - LINE_POINTER_BYTES, 1, 1));
  const classedBytes = sumOf(groups, ({ keyBytes, keys }) => keys * (keyBytes + LINE_POINTER_BYTES));
  return scaled(groups, sum(tally.bytes) / draw.share / classedBytes);
}

function unseenEntryBytes({ fields }: Btree): number {
  const valueBytes = sumOf(fields, ({ lengthBytes }) => (lengthBytes > 0 ? lengthBytes : UNSEEN_VALUE_BYTES));
  return alignUp(INDEX_TUPLE_HEADER_BYTES + valueBytes) + LINE_POINTER_BYTES;
}

/** Each key was classed with a chance of one in `thinning`, and adds what its rows take beyond full posting lists. */
function thinningMarginBytes({ classes }: Tally, { draw, thinning }: Tallies, blockBytes: number): number {
  const squares = sumOf(classes, ({ bytes, rows, keys }) => {
    const extraBytes =
      mergedBytes(bytes & -8, rows, blockBytes) - rows * listedRowBytes(bytes & -8, blockBytes);
    return keys * extraBytes ** 2;
  });
  return draw.share === 1 ? Z_95 * Math.sqrt(squares * thinning * (thinning - 1)) : 0;
}

/** The margin from the choice of blocks, for a tree of `treeBytes`. */
function drawMarginBytes(index: Btree, tallies: Tallies, treeBytes: number, pageRows: number): number {
  const { rows, bytes, rareKeyBytes } = (tallies.indexes.get(index) as IndexTally).entries;
  const { draw, thinning } = tallies;
  const fillShare = index.fillFactorPercent / 100;
  if (sum(rows) === 0) return marginOfTotal(draw, bytes, pageRows * unseenEntryBytes(index)) / fillShare;
  // What the keys take beyond full posting lists is laid on the runs that hold the rare ones.
  const beyondListsBytes = Math.max(0, treeBytes * fillShare * draw.share - sum(bytes));
  const rareWeight = index.deduplicates
    ? Math.min(thinning, beyondListsBytes / Math.max(1, sum(rareKeyBytes)))
    : 0;
  const byRun = bytes.map((listed, run) => listed + rareWeight * (rareKeyBytes[run] ?? 0));
  return (
    (marginOfTotal(draw, byRun, (pageRows * sum(byRun)) / sum(rows)) * treeBytes * draw.share) / sum(byRun)
  );
}

/** The size after a rebuild, if today's file holds only live entries and every page of it is full. */
export function fullestBytes({ sizeBytes, fillFactorPercent }: Btree): number {
  return (100 * sizeBytes) / fillFactorPercent;
}

/** `pageRows` is how many rows a full page of the table holds. */
export function rebuildIndex(
  index: Btree,
  tallies: Tallies,
  { pageRows, blockBytes, counts }: { pageRows: number; blockBytes: number; counts?: KeyCounts },
): Rebuilt {
  const tally = tallies.indexes.get(index) as IndexTally;
  const { entries } = tally;
  const { fillFactorPercent, deduplicates } = index;
  const build: Build = { fillFactorPercent, deduplicates, blockBytes, prefixes: prefixesOf(tally, tallies) };
  const rows = sum(entries.rows) / tallies.draw.share;
  const unclassed = deduplicates && !counts ? unclassedRows(entries, tallies, blockBytes) : [];
  const built = (groups: KeyGroup[]): Built => buildBtree([...groups, ...unclassed], build);

  let repeats: Repeats;
  if (counts) {
    const groups = scaled(counts.groups, rows / rowsIn(counts.groups));
    repeats = { likely: [groups, evenedOut(groups)] };
  } else
    repeats = deduplicates ? sampledRepeats(entries, tallies) : { likely: [singleEntries(entries, tallies)] };
  let likely = repeats.likely.map(built);
  // Today's file holds every row, so a larger result means that the sample has missed repeats.
  if (repeats.possible && likely.every(({ bytes }) => bytes > fullestBytes(index)))
    likely = sampledRepeats(entries, tallies, true).likely.map(built);

  const sizes = likely.map(({ bytes }) => bytes);
  const [likelyLeastBytes, mostBytes] = [Math.min(...sizes), Math.max(...sizes)];
  const bytes = alignUp((likelyLeastBytes + mostBytes) / 2, blockBytes);
  const noiseBytes = drawMarginBytes(index, tallies, bytes - blockBytes, pageRows);
  return {
    ...(likely[0] as Built),
    ...{ bytes, noiseBytes, likelyLeastBytes, mostBytes },
    leastBytes: Math.min(likelyLeastBytes, repeats.possible ? built(repeats.possible).bytes : bytes),
    thinningBytes: deduplicates
      ? (100 * thinningMarginBytes(entries, tallies, blockBytes)) / fillFactorPercent
      : 0,
    entries: Math.round(rows),
    isOutOfReach: sum(tally.outOfReach.rows) > 0,
  };
}
