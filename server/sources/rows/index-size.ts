import { marginOfTotal, sum, sumOf, Z_95 } from "./draw.ts";
import { evenedOut, keyGroup, type Repeats, sampledRepeats, unclassedRows } from "./duplicates.ts";
import type { KeyCounts } from "./key-counts.ts";
import type { Btree } from "./model.ts";
import {
  alignUp,
  type Build,
  type Built,
  buildBtree,
  INDEX_TUPLE_HEADER_BYTES,
  type KeyGroup,
  LINE_POINTER_BYTES,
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

/** `pageRows` is how many rows a full page of the table holds. */
export function rebuildIndex(
  index: Btree,
  tallies: Tallies,
  known: { pageRows: number; blockBytes: number; counts?: KeyCounts },
): Rebuilt {
  const { pageRows, blockBytes, counts } = known;
  const tally = tallies.indexes.get(index) as IndexTally;
  const { entries } = tally;
  const { draw } = tallies;
  const { fillFactorPercent, deduplicates } = index;
  const build: Build = { fillFactorPercent, deduplicates, blockBytes, prefixes: prefixesOf(tally, tallies) };
  const rows = sum(entries.rows) / draw.share;

  const sizes = ({ likely, most }: Repeats, added: KeyGroup[] = []): Built[] =>
    [...new Set([...likely, most])].map((groups) => buildBtree([...groups, ...added], build));
  const only = (groups: KeyGroup[]): Repeats => ({ likely: [groups], most: groups });
  let built: Built[];
  if (!deduplicates) built = sizes(only(singleEntries(entries, tallies)));
  else if (counts) {
    const groups = scaled(counts.groups, rows / rowsIn(counts.groups));
    built = sizes({ likely: [groups, evenedOut(groups)], most: groups });
  } else {
    const added = unclassedRows(entries, tallies, blockBytes);
    built = sizes(sampledRepeats(entries, tallies), added);
    // Today's file holds every row, so a larger result means that the sample has missed repeats.
    const fullestBytes = (100 * index.sizeBytes) / fillFactorPercent;
    if (draw.share < 1 && built.every(({ bytes }) => bytes > fullestBytes))
      built = sizes(sampledRepeats(entries, tallies, true), added);
  }
  // The last of four is the one that is only possible.
  const likely = built.slice(0, 3).map(({ bytes }) => bytes);
  const [likelyLeastBytes, mostBytes] = [Math.min(...likely), Math.max(...likely)];
  const bytes = alignUp((likelyLeastBytes + mostBytes) / 2, blockBytes);

  // Single tuples for rare keys are what a sample of merged keys can be most wrong about.
  const treeBytes = bytes - blockBytes;
  const listedBytes = sum(entries.bytes);
  const rareBytes = deduplicates ? sum(entries.rareKeyBytes) : 0;
  const leafBytes = (treeBytes * draw.share * fillFactorPercent) / 100;
  const rareWeight =
    rareBytes > 0 ? Math.min(tallies.thinning, Math.max(0, leafBytes - listedBytes) / rareBytes) : 0;
  const byRun = entries.bytes.map((listed, run) => listed + rareWeight * (entries.rareKeyBytes[run] ?? 0));
  const noiseBytes =
    rows > 0
      ? (marginOfTotal(draw, byRun, (pageRows * sum(byRun)) / sum(entries.rows)) * treeBytes * draw.share) /
        sum(byRun)
      : (marginOfTotal(draw, byRun, pageRows * unseenEntryBytes(index)) * 100) / fillFactorPercent;
  const first = built[0] as Built;
  return {
    ...first,
    ...{ bytes, noiseBytes, likelyLeastBytes, mostBytes },
    leastBytes: Math.min(...built.map((one) => one.bytes)),
    thinningBytes: deduplicates
      ? (100 * thinningMarginBytes(entries, tallies, blockBytes)) / fillFactorPercent
      : 0,
    entries: Math.round(rows),
    isOutOfReach: sum(tally.outOfReach.rows) > 0,
  };
}
