import { BTREE_FILL_FACTOR_PERCENT } from "../../catalog/model/access-methods.ts";
import { sum, sumOf } from "../../platform/model/sums.ts";
import { builtBytes, type EntryClass } from "../../sources/estimate/pages.ts";
import { ALL_NULL_TUPLE_BYTES, type Field, meanTupleBytes } from "../../sources/estimate/tuples.ts";
import { newHashPages } from "../../sources/kinds/hash.ts";
import { type IndexShape, shareOfTest, type TableFacts, type Value } from "../facts/model.ts";
import { estimateGinKeys, ginBytes } from "./gin-size.ts";

// The size of an index that is not built yet, from column statistics. It is quick enough for a search.

/** What the planner assumes of an expression that has no statistics. */
const UNKNOWN_DISTINCT = 200;
const UNKNOWN_BYTES = 32;

type Shape = Pick<IndexShape, "table" | "accessMethod" | "keys" | "included" | "predicate">;

function columnBytes({ columns }: Value, table: TableFacts): number {
  return sumOf(columns, (name) => table.columns.get(name)?.statistics?.averageBytes ?? UNKNOWN_BYTES);
}

/** The mean size of its values. Where nothing is known, it is as wide as the text that it is made from. */
export function widthOf(value: Value, table: TableFacts): number {
  const { type, statistics, mostBytes, columns } = value;
  const isFromText = columns.every((name) => table.columns.get(name)?.type.isText);
  return (
    type.fixedBytes ??
    statistics?.averageBytes ??
    mostBytes ??
    (isFromText ? columnBytes(value, table) : UNKNOWN_BYTES)
  );
}

/** Of one heap's `rows`, as a predicate leaves them. */
interface Spread {
  field: Field;
  nullShare: number;
  commonShares: number[];
  distinct: number;
}

function spreadOf(value: Value, { table, predicate }: Shape, heapRows: number): Spread {
  const { statistics, type } = value;
  const is = predicate?.tests?.find((test) => test.value === value)?.is;
  const nullShare = is ? Number(is === "null") : (statistics?.nullShare ?? 0);
  const field = {
    bytes: widthOf(value, table),
    isVariable: !type.fixedBytes,
    alignmentBytes: type.alignmentBytes,
    nullShare,
  };
  if (is && is !== "not null") return { field, nullShare, commonShares: [], distinct: 1 };
  if (!statistics)
    return { field, nullShare, commonShares: [], distinct: type.isText ? heapRows : UNKNOWN_DISTINCT };
  const largestRows = Math.max(1, table.heaps[0]?.rows ?? 0);
  const { partitionDistinct } = statistics;
  // ANALYZE too takes a count of over a tenth of the rows to grow with them.
  const distinct = partitionDistinct * (partitionDistinct > largestRows / 10 ? heapRows / largestRows : 1);
  const scale = (1 - nullShare) / Math.max(1e-9, 1 - statistics.nullShare);
  const isSplit = table.partitionKeys?.some((key) => key.value === value);
  return {
    field,
    nullShare,
    distinct,
    commonShares: isSplit ? [] : statistics.commonShares.map((share) => share * scale),
  };
}

/** How many of `keys`, which share `allRows` evenly, occur among `rows` of them. */
function keysAmong(keys: number, allRows: number, rows: number): number {
  if (allRows <= 0) return 1;
  return Math.max(
    1,
    Math.min(rows, keys * (1 - (1 - Math.min(1, rows / allRows)) ** Math.max(1, allRows / keys))),
  );
}

function classesOfOneKey(spread: Spread, heapRows: number, rows: number): EntryClass[] {
  const { field, nullShare, commonShares, distinct } = spread;
  const tupleBytes = meanTupleBytes([{ ...field, nullShare: 0 }], "least");
  const restShare = Math.max(0, 1 - nullShare - sum(commonShares));
  const restKeys = keysAmong(
    Math.max(1, distinct - commonShares.length),
    Math.max(restShare * rows, restShare * heapRows),
    restShare * rows,
  );
  return [
    { entries: nullShare * rows, entriesPerKey: nullShare * rows, tupleBytes: ALL_NULL_TUPLE_BYTES },
    ...commonShares.map((share) => ({ entries: share * rows, entriesPerKey: share * rows, tupleBytes })),
    { entries: restShare * rows, entriesPerKey: (restShare * rows) / restKeys, tupleBytes },
  ];
}

/** Nothing says which values go together, so the columns are taken to be independent. That errs towards a larger index. */
function classOfCombinations(spreads: Spread[], rows: number, tupleBytes: number): EntryClass {
  const combinations = spreads.reduce(
    (product, { distinct, nullShare }) => product * (distinct + Number(nullShare > 0 && nullShare < 1)),
    1,
  );
  const present = Math.max(
    -combinations * Math.expm1(-rows / combinations),
    ...spreads.map(({ distinct }) => Math.min(rows, distinct)),
  );
  return { entries: rows, entriesPerKey: rows / Math.max(1, present), tupleBytes };
}

function heapIndexBytes(shape: Shape, heapRows: number, mayMerge: boolean): number {
  const { table, accessMethod, keys, included, predicate } = shape;
  const { blockBytes } = table;
  const rows = (predicate?.tests ?? []).reduce((left, test) => left * (shareOfTest(test) ?? 1), heapRows);
  const spreads = keys.map(({ value }) => spreadOf(value, shape, heapRows));
  const [first, key] = [spreads[0], keys[0]];
  if (!first || !key || rows < 1) return 2 * blockBytes;
  if (accessMethod === "gin")
    return ginBytes(
      estimateGinKeys(key, columnBytes(key.value, table), rows),
      (table.pages * heapRows) / table.rows,
      blockBytes,
    );
  if (accessMethod === "hash")
    return newHashPages(rows, rows * (1 - first.nullShare), first.distinct, blockBytes) * blockBytes;

  const fields = spreads.map(({ field }) => field);
  const tupleBytes = meanTupleBytes(
    [...fields, ...included.map((value) => spreadOf(value, shape, heapRows).field)],
    "least",
  );
  const merges = mayMerge && included.length === 0 && keys.every(({ value }) => value.type.deduplicates);
  let classes = [{ entries: rows, entriesPerKey: 1, tupleBytes }];
  if (merges)
    classes =
      keys.length === 1
        ? classesOfOneKey(first, heapRows, rows)
        : [classOfCombinations(spreads, rows, tupleBytes)];
  return builtBytes(classes, meanTupleBytes(fields, "least"), {
    fillFactorPercent: BTREE_FILL_FACTOR_PERCENT,
    blockBytes,
  });
}

/** Of the index on a heap of the table that has this many rows. Without `mayMerge`, as if no key repeated. */
export function estimateHeapSize(shape: Shape, heapRows: number, mayMerge = true): number {
  return Math.round(heapIndexBytes(shape, heapRows, mayMerge));
}

/** Partitions beyond these are taken to be of one size. */
const SIZED_HEAPS = 8;

export function estimateSize(shape: Shape): number {
  const { heaps } = shape.table;
  const rest = heaps.slice(SIZED_HEAPS).filter(({ rows }) => rows > 0);
  const restBytes =
    rest.length > 0
      ? rest.length * estimateHeapSize(shape, sumOf(rest, ({ rows }) => rows) / rest.length)
      : 0;
  return sumOf(heaps.slice(0, SIZED_HEAPS), ({ rows }) => estimateHeapSize(shape, rows)) + restBytes;
}
