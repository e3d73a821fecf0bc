import { groupBy } from "../../platform/model/grouping.ts";
import { sum, sumOf, UNSEEN_EVENTS, Z_95 } from "./draw.ts";
import { type KeyGroup, listedRowBytes } from "./packing.ts";
import type { KeyClass, Tallies, Tally } from "./tally.ts";

// How many rows each key has in the whole table, from how often the sample met it.

/** Stands for any number of rows. */
const ENDLESS_ROWS = 1e9;

/** The size in a class has a flag in its last bit: see `entryBytes`. */
export function keyGroup(flaggedBytes: number, rows: number, keys: number): KeyGroup {
  return { keyBytes: flaggedBytes & -8, startsWithNull: flaggedBytes % 2 === 1, rows, keys };
}

function groupOfRows(flaggedBytes: number, allRows: number, keys: number): KeyGroup {
  const rows = Math.min(ENDLESS_ROWS, Math.max(1, allRows / keys));
  return keyGroup(flaggedBytes, rows, allRows / rows);
}

function rowsOf(classes: KeyClass[]): number {
  return sumOf(classes, ({ rows, keys }) => rows * keys);
}

function keysOf(classes: KeyClass[], isCounted: (keyClass: KeyClass) => boolean): number {
  return sumOf(classes.filter(isCounted), ({ keys }) => keys);
}

/**
 * A key in several runs has its rows all over the table, and few of its kind were missed. A key in one run stands
 * for `weight` keys. If it lies in both blocks of the run, it neither starts nor ends there, and adds only rows.
 */
function groupsAt(weight: number, { classes }: Tally, { draw: { share }, thinning }: Tallies): KeyGroup[] {
  if (share === 1) return classes.map(({ bytes, rows, keys }) => keyGroup(bytes, rows, keys * thinning));
  const isSpread = ({ reach }: KeyClass): boolean => reach === "two runs" || reach === "more runs";
  const alike = groupBy(
    classes.filter((keyClass) => !isSpread(keyClass)),
    ({ bytes, rows }) => `${bytes} ${rows === 1}`,
  );
  return [
    ...classes
      .filter(isSpread)
      .map(({ bytes, rows, keys }) => keyGroup(bytes, rows / share, keys * thinning)),
    ...[...alike.values()].map((some) => {
      const keys = keysOf(some, ({ reach }) => reach === "block") * weight * thinning;
      return groupOfRows(some[0]?.bytes ?? 0, (rowsOf(some) * thinning) / share, keys);
    }),
  ];
}

/** Chao's lower bound on the keys that were missed, for sampling without replacement. It is met if all are alike. */
function fewestWeight(inOneRun: number, inTwoRuns: number, share: number): number {
  if (inOneRun === 0 || share === 1) return 1;
  return 1 + inOneRun / (2 * inTwoRuns + (inOneRun * share) / (1 - share));
}

/**
 * Whether keys repeat among nearby blocks. Runs lie far apart, so the sample cannot tell how far that goes. In a
 * table that is sorted by the key, at most one key spans a run, and it has many more pairs inside its blocks.
 */
function areInterleaved({ classes, rows }: Tally, thinning: number): boolean {
  const pairs = (reach: KeyClass["reach"]): number =>
    keysOf(classes, (one) => one.reach === reach && one.rows === 2);
  const byChance = (2 * keysOf(classes, ({ reach }) => reach === "two runs")) / rows.length;
  const spanning = keysOf(classes, ({ reach }) => reach === "run") - byChance;
  const filledRuns = rows.filter((count) => count > 0).length;
  return (
    spanning * thinning > 1.5 * filledRuns || pairs("run") - byChance > UNSEEN_EVENTS + pairs("block") / 5
  );
}

/** Between these, a key's exact count decides how well its posting lists fill a page. */
const RESONANT_ROWS = { fewest: 16, most: 2000 };

/** The same keys, if their sizes differ only by the luck of the draw. */
export function evenedOut(groups: KeyGroup[]): KeyGroup[] {
  const isResonant = ({ rows }: KeyGroup): boolean =>
    rows >= RESONANT_ROWS.fewest && rows <= RESONANT_ROWS.most;
  const resonant = groups.filter(isResonant);
  const rows = sumOf(resonant, ({ rows, keys }) => rows * keys) / sumOf(resonant, ({ keys }) => keys);
  const evened = [...groupBy(resonant, ({ keyBytes }) => keyBytes).values()].map((alike) => ({
    ...(alike[0] as KeyGroup),
    rows,
    keys: sumOf(alike, (group) => group.rows * group.keys) / rows,
  }));
  return [...groups.filter((group) => !isResonant(group)), ...evened];
}

/** Ways in which the keys may repeat. */
export interface Repeats {
  /** The truth is likely among these. */
  likely: KeyGroup[][];
  /** The most repeats that the sample leaves room for. */
  most: KeyGroup[];
}

/** `doubtsSample` is for a sample that is known to have missed repeats. */
export function sampledRepeats(tally: Tally, tallies: Tallies, doubtsSample = false): Repeats {
  const { share } = tallies.draw;
  const most = groupsAt(1 / share, tally, tallies);
  if (share === 1) return { likely: [most], most };
  if (doubtsSample || areInterleaved(tally, tallies.thinning)) {
    const merged = groupsAt(1, tally, tallies);
    return { likely: [most, merged], most: merged };
  }
  const inOneRun = keysOf(tally.classes, ({ reach }) => reach === "block" || reach === "run");
  const inTwoRuns = keysOf(tally.classes, ({ reach }) => reach === "two runs");
  const fewest = groupsAt(fewestWeight(inOneRun, inTwoRuns, share), tally, tallies);
  const mostInTwoRuns = inTwoRuns + Z_95 * Math.sqrt(inTwoRuns) + UNSEEN_EVENTS;
  return {
    likely: [most, fewest, evenedOut(fewest)],
    most: groupsAt(fewestWeight(inOneRun, mostInTwoRuns, share), tally, tallies),
  };
}

/**
 * The rows that thinning passed over, less those that it counted too often. Mostly they belong to a few very
 * common keys, so they are taken to be in full posting lists.
 */
export function unclassedRows(tally: Tally, { draw, thinning }: Tallies, blockBytes: number): KeyGroup[] {
  if (thinning === 1) return [];
  const classedBytes = sumOf(
    tally.classes,
    ({ bytes, rows, keys }) => keys * rows * listedRowBytes(bytes & -8, blockBytes),
  );
  const bytes = (sum(tally.bytes) - thinning * classedBytes) / draw.share;
  return [keyGroup(16, ENDLESS_ROWS, bytes / listedRowBytes(16, blockBytes) / ENDLESS_ROWS)];
}
