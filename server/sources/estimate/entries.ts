import type { IndexColumn, IndexStatistics } from "../model.ts";
import { fieldOf, isSampledBeyondIndex, samplingOf } from "./columns.ts";
import { countKeys, type KeySpread, spreadOfKeys } from "./keys.ts";
import { builtBytes, type EntryClass, type PageRule } from "./pages.ts";
import { ALL_NULL_TUPLE_BYTES, type Field, largestTupleBytes, meanTupleBytes, type Side } from "./tuples.ts";

// The size of a new build, from the entries that the statistics describe.

/** Rows written since ANALYZE may be unlike the rest. They count as unmerged, and this many times as wide. */
const UNSEEN_WIDTH_RATIO = 3;
const NORMAL_QUINTILES = [-1.28, -0.52, 0, 0.52, 1.28];

export interface Build extends PageRule {
  statistics: IndexStatistics;
  rows: number;
  /** The share of rows that the column statistics have not seen. */
  unseenShare: number;
  side: Side;
}

/** Null if only the operator class's own code can tell. */
export function mergesDuplicates(statistics: IndexStatistics): boolean | null {
  const { isUnique, allowsDeduplication, columns, isEqualImage } = statistics;
  return !isUnique && allowsDeduplication && columns.every(({ isKey }) => isKey) && isEqualImage;
}

/** Less than this share of nulls cannot change a size by much. */
const FEW_NULLS_SHARE = 0.01;

/**
 * The most that the file may hold in posting lists that a build would split up, as a share of its rows. Inserts
 * merge the nulls of a unique index, and turning `deduplicate_items` off leaves the lists that are there.
 */
export function mergedOnlyByInsertsShare(statistics: IndexStatistics): number {
  const { isUnique, allowsDeduplication, columns, isEqualImage } = statistics;
  if (isEqualImage === false || !columns.every(({ isKey }) => isKey)) return 0;
  if (!isUnique) return allowsDeduplication ? 0 : 1;
  const nullShare = columns
    .filter(({ isNullable }) => isNullable)
    .reduce((sum, { sample }) => sum + (sample?.nullShare ?? 1), 0);
  if (statistics.isPartial && nullShare > 0) return 1;
  return nullShare < FEW_NULLS_SHARE ? 0 : Math.min(1, nullShare);
}

function widened(field: Field, ratio: number): Field {
  return field.isVariable ? { ...field, bytes: field.bytes * ratio } : field;
}

interface Key {
  column: IndexColumn;
  field: Field;
  spread: KeySpread;
  sampledOverRows: number;
}

/** Hot values may be the short ones, which leaves the column's bytes to the rest. */
function restField({ field, spread }: Key, side: Side): Field {
  const restShare = spread.repeatedShare + spread.loneShare;
  const mayBeWider = side === "most" && spread.hotShares.length > 0 && restShare > 0;
  return mayBeWider ? widened(field, Math.max(1, (1 - spread.nullShare) / restShare)) : field;
}

function classesOfOneKey(key: Key, rows: number, { side, blockBytes }: Build): EntryClass[] {
  const { nullShare, hotShares, repeatedShare, repeatedKeys, loneShare } = key.spread;
  const bytesOf = (field: Field): number =>
    Math.min(blockBytes / 3, meanTupleBytes([{ ...field, nullShare: 0 }], side));
  const ofKeys = (share: number, keys: number, tupleBytes: number): EntryClass => ({
    entries: share * rows,
    entriesPerKey: keys > 0 ? (share * rows) / keys : 1,
    tupleBytes,
  });
  const hotBytes = bytesOf(key.field);
  // A rest this small is only what the sample may have missed.
  const restBytes = repeatedShare + loneShare < 0.001 ? hotBytes : bytesOf(restField(key, side));
  const perKey = (repeatedShare * rows) / Math.max(1, repeatedKeys);
  // A count fitted to a sample is a mean, and only some keys will spill into one more posting list.
  const deviations = loneShare > 0 && perKey > 16 ? NORMAL_QUINTILES : [0];
  const repeated = deviations.map((deviation) => {
    const share = (repeatedShare / deviations.length) * (1 + deviation / Math.sqrt(Math.max(1, perKey)));
    return ofKeys(share, Math.max(1, repeatedKeys) / deviations.length, restBytes);
  });
  return [
    ofKeys(nullShare, 1, ALL_NULL_TUPLE_BYTES),
    ...hotShares.map((share) => ofKeys(share, 1, hotBytes)),
    ...repeated,
    ofKeys(loneShare, loneShare * rows, restBytes),
  ];
}

/** Among `rows` of the table. A condition may pick out whole values, each with all of its rows. */
function fewestKeys({ spread, sampledOverRows }: Key, rows: number): number {
  const { repeatedKeys, repeatedShare } = spread;
  const keysPerRow = repeatedShare > 0 ? repeatedKeys / (repeatedShare * sampledOverRows) : 0;
  return Math.max(1, Math.min(countKeys(spread, sampledOverRows), rows * keysPerRow));
}

/**
 * Nothing says which values go together, or which are in a partial index. At most every combination occurs,
 * and at least one column decides all the others.
 */
function classOfCombinations(keys: Key[], rows: number, { side, blockBytes }: Build): EntryClass {
  const combinations =
    side === "most"
      ? keys.reduce((product, key) => product * countKeys(key.spread, key.sampledOverRows), 1)
      : Math.max(...keys.map((key) => fewestKeys(key, rows)));
  const present = Math.min(rows, combinations);
  const fields = keys.map((key) => restField(key, side));
  const tupleBytes = side === "most" ? largestTupleBytes(fields, side) : meanTupleBytes(fields, side);
  return { entries: rows, entriesPerKey: rows / present, tupleBytes: Math.min(blockBytes / 3, tupleBytes) };
}

function mergedClasses(build: Build, rows: number, unmerged: EntryClass): EntryClass[] {
  const { statistics, side } = build;
  const keys: Key[] = [];
  for (const column of statistics.columns) {
    if (!column.sample) return [side === "most" ? unmerged : { ...unmerged, entriesPerKey: rows }];
    const sampling = samplingOf(statistics, column);
    const spread = spreadOfKeys(column.sample, column.statisticsTarget, sampling, side);
    keys.push({ column, field: fieldOf(statistics, column, side), spread, sampledOverRows: sampling.rows });
  }
  const [first] = keys;
  const isExact = first && keys.length === 1 && !isSampledBeyondIndex(statistics, first.column);
  return isExact ? classesOfOneKey(first, rows, build) : [classOfCombinations(keys, rows, build)];
}

/** Infinite where the statistics set no bound. */
export function estimateBuildBytes(build: Build): number {
  const { statistics, side, blockBytes } = build;
  if (build.rows === 0) return blockBytes;
  const fields = statistics.columns.map((column) => fieldOf(statistics, column, side));
  if (fields.some(({ bytes }) => !Number.isFinite(bytes))) return Number.POSITIVE_INFINITY;
  const lone = (entries: number, of: Field[]): EntryClass => ({
    entries,
    entriesPerKey: 1,
    tupleBytes: Math.min(blockBytes / 3, meanTupleBytes(of, side)),
  });

  const unseenFields = statistics.columns.map((column, at) => ({
    ...widened(fields[at] as Field, UNSEEN_WIDTH_RATIO),
    nullShare: column.isNullable ? null : 0,
  }));
  const unseen = lone(build.rows * build.unseenShare, unseenFields);
  const unmerged = lone(build.rows - unseen.entries, fields);
  const keyFields = fields.filter((_, at) => statistics.columns[at]?.isKey);
  const keyBytes = largestTupleBytes(keyFields, side);
  const bytesOf = (classes: EntryClass[]): number => builtBytes([...classes, unseen], keyBytes, build);
  const merges = mergesDuplicates(statistics) ?? side === "least";
  if (!merges) return bytesOf([unmerged]);
  return Math.min(bytesOf([unmerged]), bytesOf(mergedClasses(build, unmerged.entries, unmerged)));
}
