import { OWN_SCAN_MULTIPLE } from "../../catalog/own-scans.ts";
import { joined, raw, type Sql, sql } from "../../platform/connections/sql.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { type Draw, pagesOf, RUN_PAGES, UNSEEN_EVENTS, Z_95 } from "./draw.ts";
import { keyGroup } from "./duplicates.ts";
import type { Btree, Heap } from "./model.ts";
import { type KeyGroup, mergedBytes } from "./packing.ts";
import { blockRows, DRAWN_AT, drawnBlocks, type RowReader } from "./reader.ts";
import { RUN_BITS } from "./tally.ts";
import { collation, entryBytes, type IndexReading, ofEntries, ScanValues } from "./widths.ts";

// Counts the rows of some sampled keys through the index. The keys stay in the server.

/** Every count goes up to the first limit, every sixth to the second, and so on: each step tells less than the last. */
const COUNT_LIMITS = [10, 60, 360];
const STEP = 6;
/** The longest counts go on to here for a key with `STEP` rows in each of its pages, which costs no more pages. */
const DENSE_LIMIT = 2160;
/** The descent, and a table page for each row if no page is all-visible. */
export const MOST_PAGES_PER_COUNT = 32;
/** For the scans that round the number up: a descent and one row each, nearly all of it cached. */
export const MOST_ROUNDING_PAGES = 5 * OWN_SCAN_MULTIPLE;
export const FEWEST_COUNTS = 2 * STEP ** (COUNT_LIMITS.length - 1);
/** The sample itself tells the size of a key that it found in this many runs. */
const COMMON_FROM_RUNS = 8;
/** Each doubles the number of subqueries. */
const MOST_NULLABLE_KEYS = 4;

const KEY = raw('"leafwatch key"');

export function canCountKeys({ fields, deduplicates }: Btree): boolean {
  return deduplicates && fields.filter(({ isNullable }) => isNullable).length <= MOST_NULLABLE_KEYS;
}

/** No index serves IS NOT DISTINCT FROM, so each pattern of nulls has a subquery of its own. */
function countOf(heap: Heap, index: Btree, conditions: Sql[]): Sql {
  const at = conditions.length;
  const field = index.fields[at];
  if (!field) {
    const all = [...conditions, ...(index.predicate ? [raw(index.predicate)] : [])];
    return sql`(SELECT count(*) FROM (SELECT FROM ONLY ${raw(heap.quotedName)}
      WHERE (${joined(all, ") AND (")}) LIMIT ${KEY}.most) AS equal)`;
  }
  const value = sql`(${raw(field.sql)}) ${collation(field)}`;
  const ifValue = countOf(heap, index, [...conditions, sql`${value} = ${KEY}.k${at}`]);
  if (!field.isNullable) return ifValue;
  return sql`CASE WHEN ${KEY}.k${at} IS NULL THEN ${countOf(heap, index, [...conditions, sql`${value} IS NULL`])} ELSE ${ifValue} END`;
}

/**
 * The keys to count are picked in equal steps along the rows of the rare ones. Each is one index scan, and more of
 * no weight bring their number to a whole `multiple`.
 */
function countsQuery(heap: Heap, reading: IndexReading, draw: Draw, counts: number, multiple: number): Sql {
  const { index } = reading;
  const values = new ScanValues();
  const bytes = entryBytes(values, reading, index.keyCount);
  const keys = index.fields.map((field) =>
    values.name(ofEntries(reading, sql`(${raw(field.sql)}) ${collation(field)}`)),
  );
  const names = joined(keys.map((_, at) => sql`k${at}`));
  const limits = COUNT_LIMITS.map(
    (limit, step) => sql`WHEN number % ${STEP ** step} = 0 THEN ${limit}`,
  ).reverse();
  return sql`
    WITH seen AS MATERIALIZED (
      SELECT ${names}, bytes, count(*) AS rows, bit_count(${RUN_BITS}::bit(64)) >= ${COMMON_FROM_RUNS} AS is_common,
        count(*) >= ${STEP * RUN_PAGES} * bit_count(${RUN_BITS}::bit(64)) AS is_dense
      FROM (SELECT ${DRAWN_AT}, ${bytes}, ${joined(keys)} FROM ${drawnBlocks(draw)}, LATERAL ${blockRows(heap, values, draw)} AS scanned)
        AS entries (at, bytes, ${names})
      WHERE bytes IS NOT NULL GROUP BY ${names}, bytes),
    rare AS (SELECT coalesce(sum(rows), 0)::float8 AS rows FROM seen WHERE NOT is_common),
    stepped AS (
      SELECT *, (sum(rows) OVER (ORDER BY rows, bytes, random() ROWS UNBOUNDED PRECEDING))::float8 / step + ${Math.random()} AS reached
      FROM seen, (SELECT greatest(1, rows / ${counts}) AS step FROM rare) AS steps WHERE NOT is_common),
    picked AS MATERIALIZED (
      SELECT *, CASE WHEN is_dense AND number % ${STEP ** (COUNT_LIMITS.length - 1)} = 0 THEN ${DENSE_LIMIT}
        ${joined(limits, " ")} END AS most FROM (
        SELECT *, floor(reached) - floor(reached - rows / step) AS weight, row_number() OVER () AS number
        FROM stepped WHERE floor(reached) > floor(reached - rows / step)) AS numbered),
    probes AS (
      SELECT ${names}, bytes, weight, most FROM picked
      UNION ALL SELECT ${names}, bytes, 0, 1 FROM picked, generate_series(1, (SELECT ${multiple - 1} - (count(*) - 1) % ${multiple} FROM picked))
      WHERE number = 1)
    SELECT (SELECT coalesce(json_agg(common), '[]') FROM (
        SELECT bytes, rows, count(*) AS keys FROM seen WHERE is_common GROUP BY 1, 2) AS common) AS common,
      (SELECT rows FROM rare) AS "rareRows",
      (SELECT coalesce(json_agg(json_build_object('bytes', bytes, 'weight', weight, 'most', most,
        'rows', greatest(1, ${countOf(heap, index, [])}))), '[]') FROM probes AS ${KEY}) AS counts`;
}

interface Count {
  bytes: number;
  /** How many steps fell on the key. */
  weight: number;
  most: number;
  rows: number;
}

interface Found {
  common: { bytes: number; rows: number; keys: number }[];
  rareRows: number;
  counts: Count[];
}

export interface KeyCounts {
  /** Of the table's rows. */
  groups: KeyGroup[];
  /** The 95% margin of their size, as a share of it. */
  marginShare: number;
}

/** Shares out `rows` of the table as the counts are. Those that met their limit are shared out as the longer ones are. */
function shareOut(
  counts: Count[],
  rows: number,
  step: number,
  blockBytes: number,
): [KeyGroup[], variance: number] {
  const limit = COUNT_LIMITS[step] ?? DENSE_LIMIT;
  const steps = sumOf(counts, (count) => count.weight);
  const weight = (count: Count): number => (rows * count.weight) / steps;
  const rowBytes = ({ bytes, rows }: Count): number =>
    mergedBytes(bytes & -8, Math.min(rows, limit), blockBytes) / Math.min(rows, limit);
  const meanBytes = sumOf(counts, (count) => weight(count) * rowBytes(count)) / rows;
  const variance = sumOf(counts, (count) => (weight(count) * (rowBytes(count) - meanBytes)) ** 2);
  const toGroup = (count: Count, keyRows: number): KeyGroup =>
    keyGroup(count.bytes, keyRows, weight(count) / keyRows);
  const finished = counts.filter((count) => count.rows < limit).map((count) => toGroup(count, count.rows));
  const cutShort = counts.filter((count) => count.rows >= limit);
  const longer = cutShort.filter(({ most }) => most > limit);
  if (longer.length === 0)
    return [[...finished, ...cutShort.map((count) => toGroup(count, 3 * limit))], variance];
  const [groups, more] = shareOut(longer, sumOf(cutShort, weight), step + 1, blockBytes);
  return [[...finished, ...groups], variance + more];
}

/** Null if the planner would not use the index, or the draw has none of its rows. */
export async function countKeys(
  reader: RowReader,
  heap: Heap,
  reading: IndexReading,
  draw: Draw,
  wanted: number,
): Promise<KeyCounts | null> {
  const { blockBytes } = reader;
  const query = countsQuery(heap, reading, draw, wanted, reader.roundsScans ? OWN_SCAN_MULTIPLE : 1);
  const found = await reader.readThrough<Found>(
    heap,
    reading.index,
    query,
    pagesOf(draw) + (wanted * MOST_PAGES_PER_COUNT) / 4,
  );
  if (!found || found.common.length + found.counts.length === 0) return null;
  const { common } = found;
  const counts = found.counts.filter(({ weight }) => weight > 0);
  const rareRows = found.rareRows / draw.share;
  const [rare, variance] = counts.length > 0 ? shareOut(counts, rareRows, 0, blockBytes) : [[], 0];
  const groups = [
    ...rare,
    ...common.map(({ bytes, rows, keys }) => keyGroup(bytes, rows / draw.share, keys)),
  ];
  const bytesOf = (some: KeyGroup[]): number =>
    sumOf(some, ({ keyBytes, rows, keys }) => keys * mergedBytes(keyBytes, Math.round(rows), blockBytes));
  // However alike the counts were, a few of the other keys may have one row each.
  const singleBytes = sumOf(
    rare,
    ({ keyBytes, rows, keys }) => keys * rows * mergedBytes(keyBytes, 1, blockBytes),
  );
  const unseenBytes = (UNSEEN_EVENTS / Math.max(1, counts.length)) * (singleBytes - bytesOf(rare));
  return { groups, marginShare: Math.hypot(Z_95 * Math.sqrt(variance), unseenBytes) / bytesOf(groups) };
}
