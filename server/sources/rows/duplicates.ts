import { groupBy } from "../../platform/model/grouping.ts";
import { sum, sumOf } from "../../platform/model/sums.ts";
import { UNSEEN_EVENTS, Z_95 } from "./draw.ts";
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
function groupsAt(
  weight: number,
  { classes }: Tally,
  tallies: Tallies,
  areRareKeysAlike = false,
): KeyGroup[] {
  const { thinning } = tallies;
  const { share } = tallies.draw;
  if (share === 1) return classes.map(({ bytes, rows, keys }) => keyGroup(bytes, rows, keys * thinning));
  const isPooled = ({ reach }: KeyClass): boolean =>
    reach !== "more runs" && (areRareKeysAlike || reach !== "two runs");
  const pools = groupBy(
    classes.filter(isPooled),
    ({ bytes, rows }) => `${bytes} ${areRareKeysAlike || rows === 1}`,
  );
  return [
    ...classes
      .filter((keyClass) => !isPooled(keyClass))
      .map(({ bytes, rows, keys }) => keyGroup(bytes, rows / share, keys * thinning)),
    ...[...pools.values()].map((pool) => {
      const keys =
        weight * keysOf(pool, ({ reach }) => reach === "block") +
        keysOf(pool, ({ reach }) => reach === "two runs");
      return groupOfRows(pool[0]?.bytes ?? 0, (rowsOf(pool) * thinning) / share, keys * thinning);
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
  /** More repeats than that, for which the sample still leaves room. */
  possible?: KeyGroup[];
}

/** About two posting lists. */
const LONG_KEY_ROWS = 260;
/** Steps of a quarter of a list, which change how many tuples a key takes. */
const OTHER_ENDS_ROWS = [-33, 33, 66];

/** Where the sample met long keys only in a few places, it tells their length too roughly to say how their lists end. */
function withOtherEnds(groups: KeyGroup[], { classes }: Tally): KeyGroup[][] {
  const isLong = ({ rows }: KeyGroup): boolean => rows >= LONG_KEY_ROWS && rows <= RESONANT_ROWS.most;
  const isScattered = rowsOf(classes.filter(({ reach }) => reach === "more runs")) > rowsOf(classes) / 2;
  if (isScattered || !groups.some(isLong)) return [];
  return OTHER_ENDS_ROWS.map((more) =>
    groups.map((group) => {
      const rows = group.rows + (isLong(group) ? more : 0);
      return { ...group, rows, keys: (group.keys * group.rows) / rows };
    }),
  );
}

/** `doubtsSample` is for a sample that is known to have missed repeats. */
export function sampledRepeats(tally: Tally, tallies: Tallies, doubtsSample = false): Repeats {
  const { share } = tallies.draw;
  const unrepeated = groupsAt(1 / share, tally, tallies);
  if (share === 1) return { likely: [unrepeated] };
  if (doubtsSample || areInterleaved(tally, tallies.thinning))
    return { likely: [unrepeated, groupsAt(1, tally, tallies)] };
  const inOneRun = keysOf(tally.classes, ({ reach }) => reach === "block" || reach === "run");
  const inTwoRuns = keysOf(tally.classes, ({ reach }) => reach === "two runs");
  const weight = fewestWeight(inOneRun, inTwoRuns, share);
  const repeated = groupsAt(weight, tally, tallies);
  const mostInTwoRuns = inTwoRuns + Z_95 * Math.sqrt(inTwoRuns) + UNSEEN_EVENTS;
  return {
    likely: [
      ...[unrepeated, repeated, evenedOut(repeated), groupsAt(weight, tally, tallies, true)],
      ...withOtherEnds(evenedOut(repeated), tally),
    ],
    possible: groupsAt(fewestWeight(inOneRun, mostInTwoRuns, share), tally, tallies),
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
