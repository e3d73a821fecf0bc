import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { Z_95 } from "../rows/draw.ts";
import { plannedRows } from "./counted-rows.ts";
import type { IndexedRows, Keys, KindFacts, Range } from "./model.ts";

// The pages of a new hash index. A build makes buckets for the rows that the planner expects in the table, whatever
// their keys and the predicate. It then adds buckets if the entries need them, and overflow pages to full ones.

/** With its line pointer. An entry holds the key's hash, and not the key. */
const ENTRY_BYTES = 20;
const PAGE_OVERHEAD_BYTES = 24 + 16;
const FEWEST_ENTRIES_PER_BUCKET = 10;
/** Above this, buckets are allocated a quarter of a doubling at a time. */
const DOUBLED_UP_TO_BUCKETS = 512;
/** A bucket is followed up to a load of this many pages. */
const LONGEST_CHAIN_PAGES = 16;
const HEAP_ROW_OVERHEAD_BYTES = 28;

function powerOfTwoUpTo(count: number): number {
  return 2 ** Math.floor(Math.log2(count));
}

function allocatedBuckets(buckets: number): number {
  if (buckets <= 2) return 2;
  const half = powerOfTwoUpTo(buckets - 1);
  const step = buckets <= DOUBLED_UP_TO_BUCKETS ? half : half / 4;
  return Math.ceil(buckets / step) * step;
}

/** The mean and the variance of the overflow pages of a bucket that gets this share of the keys, at random. */
function overflowOfBucket(groups: Keys[], share: number, perPage: number): [mean: number, variance: number] {
  const keysByRows = new Map<number, number>();
  let wholePages = 0;
  for (const { rows, keys } of groups) {
    // Beyond its first page, each whole page of a key's rows is one overflow page wherever it lands.
    const pages = Math.max(0, Math.floor(rows / perPage) - 1);
    const rest = Math.max(1, Math.round(rows - pages * perPage));
    keysByRows.set(rest, (keysByRows.get(rest) ?? 0) + (share * keys * (rows - pages * perPage)) / rest);
    wholePages += share * keys * pages;
  }
  // The load is a compound Poisson sum, whose chances follow from those of smaller loads (Panjer's recursion).
  const sizes = [...keysByRows];
  const chances = [
    Math.exp(
      -Math.min(
        700,
        sumOf(sizes, ([, keys]) => keys),
      ),
    ),
  ];
  let [all, pages, squares] = [chances[0] as number, 0, 0];
  for (let load = 1; load <= LONGEST_CHAIN_PAGES * perPage; load += 1) {
    const chance = sumOf(sizes, ([rows, keys]) => rows * keys * (chances[load - rows] ?? 0)) / load;
    const overflow = Math.ceil(load / perPage) - 1;
    chances.push(chance);
    all += chance;
    pages += chance * overflow;
    squares += chance * overflow ** 2;
  }
  return [wholePages + pages / all, Math.max(0, squares / all - (pages / all) ** 2)];
}

/** Buckets that the current doubling has not split yet get twice as many keys as the others. */
function overflowPages(groups: Keys[], entries: number, buckets: number, perPage: number): Range {
  const scale =
    entries /
    Math.max(
      1,
      sumOf(groups, ({ rows, keys }) => rows * keys),
    );
  const level = powerOfTwoUpTo(buckets);
  const [unsplit, split] = [2 * level - buckets, 2 * (buckets - level)];
  const [unsplitMean, unsplitVariance] = overflowOfBucket(groups, scale / level, perPage);
  const [splitMean, splitVariance] =
    split > 0 ? overflowOfBucket(groups, scale / level / 2, perPage) : [0, 0];
  const mean = unsplit * unsplitMean + split * splitMean;
  const margin = (Z_95 / 2) * Math.sqrt(unsplit * unsplitVariance + split * splitVariance);
  return { least: Math.max(0, mean - margin), most: Math.min(entries / perPage, mean + margin) };
}

function expectedRows(facts: KindFacts, blockBytes: number): Range {
  const planned = plannedRows(facts);
  if (planned !== null) return { least: planned, most: planned };
  const guessed =
    (Math.max(10, facts.tablePages) * blockBytes) / (facts.guessedRowBytes + HEAP_ROW_OVERHEAD_BYTES);
  return { least: 0.9 * guessed, most: guessed };
}

export function hashPages(facts: KindFacts, { entries, repeats }: IndexedRows, blockBytes: number): Range {
  const fillFactorPercent = facts.options.fillfactor ?? accessMethodOf(facts).fillFactorPercent ?? 100;
  const perBucket = Math.max(
    FEWEST_ENTRIES_PER_BUCKET,
    Math.floor((blockBytes * fillFactorPercent) / 100 / ENTRY_BYTES),
  );
  const perPage = Math.floor((blockBytes - PAGE_OVERHEAD_BYTES) / ENTRY_BYTES);
  const expected = expectedRows(facts, blockBytes);
  const pagesAt = (end: keyof Range): number => {
    const count = entries[end];
    const first = allocatedBuckets(Math.floor(expected[end] / perBucket));
    const buckets = Math.max(first, Math.ceil(count / perBucket));
    // Pages that a split frees stay in the file.
    const freed = end === "most" && buckets > first ? (buckets - first) / 2 : 0;
    const ways = repeats ?? [[{ rows: 1, keys: count }]];
    const overflows = ways.map((groups) => overflowPages(groups, count, buckets, perPage)[end]);
    const overflow =
      end === "least" ? Math.min(...overflows) : repeats ? Math.max(...overflows) : count / perPage;
    const bitmapPages = 1 + Math.floor(overflow / (4 * blockBytes));
    return 1 + allocatedBuckets(buckets) + bitmapPages + overflow + freed;
  };
  return { least: pagesAt("least"), most: pagesAt("most") };
}

/** Of an index that is not built yet, with the default `fillfactor`. `entries` are the rows that are not null. */
export function newHashPages(rows: number, entries: number, keys: number, blockBytes: number): number {
  const fillFactorPercent = accessMethodOf({ accessMethod: "hash" }).fillFactorPercent ?? 100;
  const buckets = allocatedBuckets(Math.floor((rows * ENTRY_BYTES * 100) / (blockBytes * fillFactorPercent)));
  const perPage = Math.floor((blockBytes - PAGE_OVERHEAD_BYTES) / ENTRY_BYTES);
  const { least, most } = overflowPages([{ rows: entries / keys, keys }], entries, buckets, perPage);
  return 2 + buckets + (least + most) / 2;
}
