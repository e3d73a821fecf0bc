import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/model/sums.ts";
import {
  alignUp,
  INTERNAL_FILL_PERCENT,
  LINE_POINTER_BYTES,
  type PageRule,
  TID_BYTES,
} from "../estimate/pages.ts";

// How full a build or a rewrite makes its pages. Each rule is replayed over tuples drawn from the sample.

export const INDEX_TUPLE_HEADER_BYTES = 8;
const PAGE_HEADER_BYTES = 24;
const BTREE_TRAILER_BYTES = 16;
/** A replay ends at whichever it reaches first. */
const REPLAYED = { pages: 400, tuples: 10_000 };

/** A longer row has values moved to the TOAST table. A full chunk there is a tuple of this size too. */
export function toastThresholdBytes(blockBytes: number): number {
  return 8 * Math.floor((blockBytes - alignUp(PAGE_HEADER_BYTES + 4 * LINE_POINTER_BYTES)) / 32);
}

export function heapCapacityBytes(blockBytes: number): number {
  return blockBytes - PAGE_HEADER_BYTES;
}

function leafCapacityBytes(blockBytes: number): number {
  return blockBytes - PAGE_HEADER_BYTES - BTREE_TRAILER_BYTES;
}

function reserveBytes({ fillFactorPercent, blockBytes }: PageRule): number {
  return Math.floor((blockBytes * (100 - fillFactorPercent)) / 100);
}

export function heapRoomBytes(rule: PageRule): number {
  return heapCapacityBytes(rule.blockBytes) - reserveBytes(rule);
}

/** Draws items in proportion to their weights, in the same order each time, so that equal samples give equal sizes. */
function drawing<Item>(items: Item[], weightOf: (item: Item) => number, seed = 48_271): () => Item {
  let total = 0;
  const ends = items.map((item) => (total += Math.max(0, weightOf(item))));
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    const point = (total * state) / 2_147_483_647;
    let [low, high] = [0, items.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((ends[middle] as number) <= point) low = middle + 1;
      else high = middle;
    }
    return items[low] as Item;
  };
}

/** Tuples that are written one after the other, and how often they occur. */
export interface HeapRun {
  tupleBytes: number[];
  weight: number;
}

/** The bytes of tuples and line pointers in each page of a rewritten table. */
export function heapPageBytes(runs: HeapRun[], rule: PageRule): number {
  const roomBytes = heapRoomBytes(rule);
  const filled = runs.filter(({ tupleBytes, weight }) => tupleBytes.length > 0 && weight > 0);
  if (filled.length === 0) return roomBytes;
  const next = drawing(filled, ({ weight }) => weight);
  let [pages, tuples, closedBytes, usedBytes] = [0, 0, 0, 0];
  while (pages < REPLAYED.pages && tuples < REPLAYED.tuples) {
    for (const bytes of next().tupleBytes) {
      if (usedBytes > 0 && usedBytes + bytes + LINE_POINTER_BYTES > roomBytes)
        [pages, closedBytes, usedBytes] = [pages + 1, closedBytes + usedBytes, 0];
      usedBytes += bytes + LINE_POINTER_BYTES;
      tuples += 1;
    }
  }
  return closedBytes / pages;
}

/** A build keeps a posting tuple, with its line pointer, within a tenth of the page. */
export function postingLimitBytes(blockBytes: number): number {
  return 8 * Math.floor(blockBytes / 80) - 8;
}

/** Keys that are alike. A build that merges no duplicates has one row for each. */
export interface KeyGroup {
  /** A tuple without a posting list. */
  keyBytes: number;
  startsWithNull: boolean;
  /** Of each key. A mean, where they differ. */
  rows: number;
  keys: number;
}

function rowsPerList(keyBytes: number, blockBytes: number): number {
  return Math.max(1, Math.floor((postingLimitBytes(blockBytes) - keyBytes) / TID_BYTES));
}

function listBytes(keyBytes: number, rows: number): number {
  return rows === 1 ? keyBytes : alignUp(keyBytes + rows * TID_BYTES);
}

/** The tuples and line pointers of one key. */
export function mergedBytes(keyBytes: number, rows: number, blockBytes: number): number {
  const perList = rowsPerList(keyBytes, blockBytes);
  const rest = rows % perList;
  const bytesOf = (listed: number): number => listBytes(keyBytes, listed) + LINE_POINTER_BYTES;
  return Math.floor(rows / perList) * bytesOf(perList) + (rest > 0 ? bytesOf(rest) : 0);
}

/** What a row costs if its key has any number of them. */
export function listedRowBytes(keyBytes: number, blockBytes: number): number {
  const perList = rowsPerList(keyBytes, blockBytes);
  return mergedBytes(keyBytes, perList, blockBytes) / perList;
}

/** One level of a B-tree that is being built. A full page hands its last tuple on, and keeps a copy as its high key. */
class Level {
  pages = 0;
  tuples = 0;
  closedBytes = 0;
  closedTuples = 0;
  /** The keys that lead to its pages. */
  readonly pivotBytes: number[] = [];
  readonly #rule: PageRule;
  readonly #isLeaf: boolean;
  #usedBytes = 0;
  #count = 0;
  #last = { bytes: 0, keyBytes: 0 };

  constructor(rule: PageRule, isLeaf: boolean) {
    this.#rule = rule;
    this.#isLeaf = isLeaf;
  }

  get isReplayed(): boolean {
    return this.pages >= REPLAYED.pages || this.tuples >= REPLAYED.tuples;
  }

  add(bytes: number, keyBytes: number): void {
    const last = this.#last;
    const freeBytes = leafCapacityBytes(this.#rule.blockBytes) - 2 * LINE_POINTER_BYTES - this.#usedBytes;
    // A high key may need room for a row's address, and has no posting list.
    const isFull =
      freeBytes < bytes + (this.#isLeaf ? alignUp(TID_BYTES) : 0) ||
      freeBytes + last.bytes - last.keyBytes < reserveBytes(this.#rule);
    if (isFull && this.#count >= 2) {
      this.pages += 1;
      this.closedBytes += this.#usedBytes - last.bytes - LINE_POINTER_BYTES;
      this.closedTuples += this.#count - 1;
      this.pivotBytes.push(last.keyBytes);
      // The first tuple of an internal page keeps no key.
      this.#usedBytes = (this.#isLeaf ? last.bytes : INDEX_TUPLE_HEADER_BYTES) + LINE_POINTER_BYTES;
      this.#count = 1;
    }
    this.#last = { bytes, keyBytes };
    this.#usedBytes += bytes + LINE_POINTER_BYTES;
    this.#count += 1;
    this.tuples += 1;
  }
}

/** A key with more posting lists than this fills pages of its own. */
const OWN_PAGES_FROM_LISTS = 30;

/** Leading fields to which internal pages can cut a key. */
export interface Prefix {
  /** Its size, as a share of the whole tuple's. */
  sizeShare: number;
  distinct: number;
}

export interface Build extends PageRule {
  /** False if each row gets a tuple of its own, even where a group has several. */
  deduplicates: boolean;
  /** Shortest first. */
  prefixes: Prefix[];
}

function withWholeRows(group: KeyGroup): KeyGroup[] {
  const fewer = Math.max(1, Math.floor(group.rows));
  const largerShare = Math.max(0, group.rows - fewer);
  if (largerShare === 0) return [{ ...group, rows: fewer }];
  return [
    { ...group, rows: fewer, keys: group.keys * (1 - largerShare) },
    { ...group, rows: fewer + 1, keys: group.keys * largerShare },
  ];
}

function replayLeaves(groups: KeyGroup[], perListOf: (group: KeyGroup) => number, rule: PageRule): Level {
  const level = new Level(rule, true);
  const next = drawing(groups, ({ keys }) => keys);
  while (!level.isReplayed) {
    const group = next();
    const perList = perListOf(group);
    for (let left = group.rows; left > 0 && !level.isReplayed; left -= perList)
      level.add(listBytes(group.keyBytes, Math.min(left, perList)), group.keyBytes);
  }
  return level;
}

/** Children of each internal page. Two neighbours differ in a prefix as often as it has distinct values. */
function fanOut(leaves: Level, tuples: number, build: Build): number {
  let shorter = 0;
  const cuts = [...build.prefixes, { sizeShare: 1, distinct: tuples }].map(({ sizeShare, distinct }) => {
    const weight = Math.max(0, Math.min(tuples, distinct) - shorter);
    shorter += weight;
    return { sizeShare, weight };
  });
  const nextCut = drawing(cuts, ({ weight }) => weight, 69_621);
  const nextPivot = drawing(leaves.pivotBytes, () => 1);
  const parents = new Level({ ...build, fillFactorPercent: INTERNAL_FILL_PERCENT }, false);
  while (parents.pages < 4 || parents.tuples < 1000) {
    const bytes = Math.max(2 * INDEX_TUPLE_HEADER_BYTES, nextPivot() * nextCut().sizeShare);
    parents.add(bytes, bytes);
  }
  return Math.max(2, parents.closedTuples / parents.pages);
}

export interface Built {
  bytes: number;
  /** Of the tuples in its leaf pages, high keys included. */
  leafDensityPercent: number | null;
  /** The typical size of the tuples whose order is not known. 0 if all keys fill pages of their own. */
  mixedTupleBytes: number;
}

/** Keys are taken to follow each other at random, except for those that fill pages of their own. */
export function buildBtree(keyGroups: KeyGroup[], build: Build): Built {
  const { blockBytes, deduplicates } = build;
  const groups = keyGroups.flatMap(withWholeRows).filter(({ keys }) => keys !== 0);
  const perListOf = ({ keyBytes }: KeyGroup): number =>
    deduplicates ? rowsPerList(keyBytes, blockBytes) : 1;
  const bytesOf = ({ keyBytes, rows, keys }: KeyGroup): number =>
    keys * (deduplicates ? mergedBytes(keyBytes, rows, blockBytes) : rows * (keyBytes + LINE_POINTER_BYTES));
  const tupleBytes = sumOf(groups, bytesOf);
  const tuples = sumOf(groups, (group) => group.keys * Math.ceil(group.rows / perListOf(group)));
  if (tupleBytes <= 0) return { bytes: blockBytes, leafDensityPercent: null, mixedTupleBytes: 0 };

  const hasOwnPages = (group: KeyGroup): boolean => group.rows > OWN_PAGES_FROM_LISTS * perListOf(group);
  const mixedTupleBytes = sumOf(
    groups.filter((group) => !hasOwnPages(group)),
    (group) =>
      (bytesOf(group) / tupleBytes) * listBytes(group.keyBytes, Math.min(group.rows, perListOf(group))),
  );
  const densityOf = (bytes: number, leaves: number): number =>
    (100 * bytes) / (leaves * leafCapacityBytes(blockBytes));
  if (tupleBytes < leafCapacityBytes(blockBytes) - reserveBytes(build))
    return { bytes: 2 * blockBytes, leafDensityPercent: densityOf(tupleBytes, 1), mixedTupleBytes };

  const lanes = groupBy(groups, (group) => (hasOwnPages(group) ? group.keyBytes : group.startsWithNull));
  let [leaves, parents, highKeyBytes] = [0, 0, 0];
  for (const lane of lanes.values()) {
    const level = replayLeaves(lane, perListOf, build);
    const laneLeaves = (sumOf(lane, bytesOf) * level.pages) / level.closedBytes;
    leaves += laneLeaves;
    parents += laneLeaves / fanOut(level, tuples, build);
    highKeyBytes +=
      (laneLeaves * sumOf(level.pivotBytes, (bytes) => bytes + LINE_POINTER_BYTES)) / level.pages;
  }
  // The last page of a level hands no tuple on.
  const leafPages = Math.max(1, Math.ceil(leaves * (1 - 1 / Math.max(1, tuples))));
  const parentShare = Math.min(1 / 2, Math.max(1e-3, parents / leaves));
  let [pages, levelPages] = [1, leafPages];
  for (; levelPages > 1; levelPages = Math.ceil((levelPages - 1) * parentShare)) pages += levelPages;
  const leafDensityPercent = densityOf(tupleBytes + highKeyBytes, leafPages);
  return { bytes: (pages + levelPages) * blockBytes, leafDensityPercent, mixedTupleBytes };
}
