import type { IndexColumn, IndexStatistics } from "../model.ts";
import { countKeys, type KeySpread, type Sampling, shareMargin, spreadOfKeys } from "./keys.ts";
import { builtBytes, type EntryClass, type PageRule } from "./pages.ts";
import {
  ALL_NULL_TUPLE_BYTES,
  type Field,
  largestTupleBytes,
  meanTupleBytes,
  SHORT_VALUE_BYTES,
  type Side,
} from "./tuples.ts";

// The size of a new build, from the entries that the statistics describe.

/** Rows written since ANALYZE may be unlike the rest. They count as unmerged, and this many times as wide. */
const UNSEEN_WIDTH_RATIO = 3;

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
  return [
    ofKeys(nullShare, 1, ALL_NULL_TUPLE_BYTES),
    ...hotShares.map((share) => ofKeys(share, 1, hotBytes)),
    ofKeys(repeatedShare, Math.max(1, repeatedKeys), restBytes),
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
    const spread = spreadOfKeys(column.sample, sampling, side);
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

// What a column's statistics, which describe the table, say of its values in the index.

const TOAST_POINTER_BYTES = 18;
/** From this mean on, some values may be long enough for the index to compress, or the table to move out of line. */
const WIDE_VALUE_BYTES = 256;
const SHORTEST_VALUE_BYTES = 2;

/** An expression is sampled over the index's rows, and a column over the table's. */
function samplingOf(statistics: IndexStatistics, column: IndexColumn): Sampling {
  const indexRows = Math.max(1, statistics.indexRows ?? 0);
  const tableRows = statistics.isPartial ? Math.max(indexRows, statistics.tableRows ?? 0) : indexRows;
  const drawnShare = Math.min(1, Math.max(statistics.sampleRows, 300 * column.statisticsTarget) / tableRows);
  const rows = column.isExpression ? indexRows : tableRows;
  return { rows, sampledRows: rows * drawnShare };
}

/** Its statistics include rows that the index leaves out, and that may be quite unlike the rest. */
function isSampledBeyondIndex({ isPartial }: IndexStatistics, column: IndexColumn): boolean {
  return isPartial && !column.isExpression;
}

/** The table's statistics count a value that is stored out of line as its pointer. The index holds all of it. */
function mayBeOutOfLine(statistics: IndexStatistics, column: IndexColumn, averageBytes: number): boolean {
  const { hasToastedValues, toastableColumns, computesValues } = statistics;
  if (hasToastedValues === false || (column.isExpression && computesValues)) return false;
  const isOnlyCandidate = hasToastedValues === true && toastableColumns === 1;
  return isOnlyCandidate || averageBytes === TOAST_POINTER_BYTES || averageBytes >= WIDE_VALUE_BYTES;
}

/** Infinite where nothing bounds it. */
function variableBytes(statistics: IndexStatistics, column: IndexColumn, side: Side): number {
  const { sample, isExpression, isConverted } = column;
  // A column of nothing but nulls has no mean width, and needs none.
  if (sample?.nullShare === 1 && !isSampledBeyondIndex(statistics, column)) return SHORTEST_VALUE_BYTES;
  if (!sample || sample.averageBytes === 0)
    return side === "most" ? Number.POSITIVE_INFINITY : SHORTEST_VALUE_BYTES;
  const { averageBytes, nullShare } = sample;
  // A computed value was measured with a four-byte header, which the index shortens.
  const isShortened = isExpression && statistics.computesValues && averageBytes - 3 <= SHORT_VALUE_BYTES;
  const bytes = averageBytes - (isShortened ? 3 : 0);
  if (side === "least") return isConverted || bytes >= WIDE_VALUE_BYTES ? SHORTEST_VALUE_BYTES : bytes;
  if (mayBeOutOfLine(statistics, column, averageBytes)) return Number.POSITIVE_INFINITY;
  if (!isSampledBeyondIndex(statistics, column)) return bytes + 1;
  // At worst, all of the column's bytes are in the indexed rows.
  const valueRows = samplingOf(statistics, column).rows * (1 - nullShare);
  return (bytes + 1) * Math.max(1, valueRows / Math.max(1, statistics.indexRows ?? 0));
}

function nullShareOf(statistics: IndexStatistics, column: IndexColumn, side: Side): number | null {
  if (!column.isNullable) return 0;
  if (!column.sample) return null;
  const { nullShare } = column.sample;
  if (side === "least" || nullShare === 0) return nullShare;
  if (isSampledBeyondIndex(statistics, column)) return null;
  return Math.max(0, nullShare - shareMargin(nullShare, samplingOf(statistics, column)));
}

function fieldOf(statistics: IndexStatistics, column: IndexColumn, side: Side): Field {
  return {
    bytes: column.fixedBytes ?? variableBytes(statistics, column, side),
    isVariable: column.fixedBytes === null,
    alignmentBytes: column.alignmentBytes,
    nullShare: nullShareOf(statistics, column, side),
  };
}
