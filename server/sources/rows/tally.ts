import { joined, raw, type Sql, sql } from "../../platform/connections/sql.ts";
import { LINE_POINTER_BYTES, TID_BYTES } from "../estimate/pages.ts";
import { type Draw, pagesOf, RUN_PAGES } from "./draw.ts";
import type { Btree, Heap } from "./model.ts";
import { postingLimitBytes } from "./packing.ts";
import { blockRows, DRAWN_AT, drawnBlocks, inBlocks, type RowReader } from "./reader.ts";
import {
  entryBytes,
  type IndexReading,
  keyHash,
  type Measure,
  prefixLengths,
  rowMeasures,
  ScanValues,
} from "./widths.ts";

// One statement that reads the drawn blocks, and adds up the sizes of their rows and of each index's entries.

/**
 * Every row is added up, but only about this many are sorted into classes, which bounds the server's memory. They
 * are picked by the hash of their key, so that a key keeps all of its rows.
 */
const CLASSED_ROWS = 50_000;
const LISTED_WIDE_ROWS = 1000;
const [NARROW_PART, WIDE_PART] = [0, 1];
/** Of the table's narrow rows only the mix of sizes is needed, which fewer of them show. */
const NARROW_THINNING = 5;

/** How far apart the sample found a key's rows. */
export type Reach = "block" | "run" | "two runs" | "more runs";

/** Keys that the sample found alike. Without keys, it is all the rows of one size. */
export interface KeyClass {
  bytes: number;
  reach: Reach;
  /** Of each key. */
  rows: number;
  keys: number;
}

export interface Tally {
  /** These three are by run. */
  rows: number[];
  /** With line pointers. Where keys are merged, it is what the rows would take in full posting lists. */
  bytes: number[];
  /** What the classed keys that lie in one block take as single tuples. */
  rareKeyBytes: number[];
  classes: KeyClass[];
}

export interface IndexTally {
  entries: Tally;
  /** For each of `prefixLengths`. */
  prefixes: Tally[];
  /** Rows whose entries could not be worked out. */
  outOfReach: Tally;
}

export interface Tallies {
  draw: Draw;
  /** One in this many rows or keys was classed. */
  thinning: number;
  narrow: Tally;
  wide: Tally;
  /** Some of the wide rows: see `RowMeasures`. */
  wideRows: number[][];
  /** The last block in which a live row was found, or -1. */
  lastLiveBlock: number;
  indexes: Map<Btree, IndexTally>;
}

interface Part extends Measure {
  merges?: boolean;
}

interface Found {
  sums: [part: number, run: number, rows: number, bytes: number][] | null;
  rare: [part: number, run: number, bytes: number][] | null;
  classes: (KeyClass & { part: number })[] | null;
  wideRows: number[][] | null;
  lastLiveBlock: number | null;
}

/** The runs in which a key was found, as bits. Runs that share a bit count as one, which is close enough. */
export const RUN_BITS: Sql = sql`bit_or(1::int8 << (at / ${RUN_PAGES} % 64))`;

function partSums({ key, merges }: Part, at: number, thinning: number, blockBytes: number): Sql {
  const limit = postingLimitBytes(blockBytes);
  const single = sql`(b${at} & -8) + ${LINE_POINTER_BYTES}`;
  const listed = sql`CASE WHEN b${at} > ${limit - 2 * TID_BYTES} THEN ${single}
    ELSE ${limit + LINE_POINTER_BYTES}::float8 / ((${limit} - (b${at} & -8)) / ${TID_BYTES}) END`;
  const oneIn = at === NARROW_PART ? NARROW_THINNING * (thinning - 1) + 1 : thinning;
  const classed = sql`FILTER (WHERE b${at} IS NOT NULL AND ${key ? sql`k${at}` : sql`row_hash`} % ${oneIn} = 0)`;
  return sql`count(b${at}) AS rows${at}, sum(${merges ? listed : single})::float8 AS bytes${at},
    array_agg(b${at}) ${classed} AS sizes${at}, ${key ? sql`array_agg(k${at}) ${classed}` : sql`NULL::int8[]`} AS keys${at}`;
}

function tallyQuery(scan: Scan, parts: Part[], wideWidths: Sql, rowsOf: (values: ScanValues) => Sql): Sql {
  const { values, draw, thinning, blockBytes, heap } = scan;
  const address = values.name(sql`ctid`);
  const sizes = parts.map(
    ({ bytes, key }, at) => sql`${bytes} AS b${at}${key ? sql`, ${key} AS k${at}` : raw("")}`,
  );
  const lastBlock = heap.pages - 1;
  return sql`
    WITH blocks AS MATERIALIZED (
      SELECT ${DRAWN_AT} AS at, sums.* FROM ${drawnBlocks(draw)}, LATERAL (
        SELECT max(address) AS last, ${joined(parts.map((part, at) => partSums(part, at, thinning, blockBytes)))},
          array_agg(widths) FILTER (WHERE b${WIDE_PART} IS NOT NULL AND row_hash % ${thinning} = 0) AS wide_rows
        FROM (SELECT *, ${address} AS address, hashtid(${address}) AS row_hash, ${joined(sizes)}
          FROM ${rowsOf(values)} AS scanned OFFSET 0) AS sized,
          LATERAL (SELECT ${wideWidths} AS widths) AS wide) AS sums),
    parts AS NOT MATERIALIZED (
      SELECT at, part.* FROM blocks, LATERAL (VALUES
        ${joined(parts.map((_, at) => sql`(${at}, rows${at}, bytes${at}, sizes${at}, keys${at})`))}
      ) AS part (part, rows, bytes, sizes, keys) WHERE rows > 0),
    keys AS (
      SELECT part, bytes, count(*) AS rows, min(at) AS at, CASE WHEN min(at) = max(at) THEN 'block'
        WHEN min(at) / ${RUN_PAGES} = max(at) / ${RUN_PAGES} THEN 'run'
        WHEN bit_count(${RUN_BITS}::bit(64)) <= 2 THEN 'two runs' ELSE 'more runs' END AS reach
      FROM (SELECT part, at, unnest(sizes) AS bytes, unnest(keys) AS key FROM parts) AS classed GROUP BY part, bytes, key),
    classes AS MATERIALIZED (
      SELECT part, bytes, reach, rows, at / ${RUN_PAGES} AS run, count(*) AS keys FROM keys GROUP BY 1, 2, 3, 4, 5)
    SELECT (SELECT json_agg(json_build_array(part, at / ${RUN_PAGES}, rows, bytes)) FROM parts) AS sums,
      (SELECT json_agg(rare) FROM (SELECT ARRAY[part, run, sum(bytes * keys)] AS rare FROM classes
        WHERE reach = 'block' GROUP BY part, run) AS by_run) AS rare,
      (SELECT json_agg(class ORDER BY part, bytes, rows, reach) FROM (
        SELECT part, bytes, reach, rows, sum(keys) AS keys FROM classes GROUP BY 1, 2, 3, 4) AS class) AS classes,
      (SELECT json_agg(widths::int[]) FROM (SELECT widths FROM blocks, unnest(wide_rows) AS widths
        ORDER BY ${draw.share === 1 && thinning === 1 ? sql`md5(widths)` : sql`random()`} LIMIT ${LISTED_WIDE_ROWS}) AS listed) AS "wideRows",
      CASE WHEN ${draw.share < 1 ? sql`EXISTS (SELECT FROM ONLY ${raw(heap.quotedName)} WHERE ${inBlocks(sql`${lastBlock}::int8`, 1)})` : false}
        THEN ${lastBlock} ELSE (SELECT (max(last)::text::point)[0] FROM blocks) END AS "lastLiveBlock"`;
}

interface Scan {
  heap: Heap;
  draw: Draw;
  thinning: number;
  blockBytes: number;
  values: ScanValues;
}

function indexParts(values: ScanValues, reading: IndexReading): Part[] {
  const { index, isOutOfReach } = reading;
  const keyed = (length: number): Part => ({
    bytes: entryBytes(values, reading, length),
    key: keyHash(values, reading, length),
  });
  return [
    index.deduplicates
      ? { ...keyed(index.keyCount), merges: true }
      : { bytes: entryBytes(values, reading, index.fields.length) },
    { bytes: isOutOfReach ? values.name(sql`CASE WHEN ${isOutOfReach} THEN 0 END`) : sql`NULL::int` },
    ...prefixLengths(index).map(keyed),
  ];
}

function toTallies(found: Found, parts: number, { blocks }: Draw): Tally[] {
  const byRun = (): number[] => Array(Math.ceil(blocks.length / RUN_PAGES)).fill(0);
  const tallies = Array.from(
    { length: parts },
    (): Tally => ({ rows: byRun(), bytes: byRun(), rareKeyBytes: byRun(), classes: [] }),
  );
  const add = (part: number, list: Exclude<keyof Tally, "classes">, run: number, amount: number): void => {
    const sums = (tallies[part] as Tally)[list];
    sums[run] = (sums[run] ?? 0) + amount;
  };
  for (const [part, run, rows, bytes] of found.sums ?? []) {
    add(part, "rows", run, rows);
    add(part, "bytes", run, bytes);
  }
  for (const [part, run, bytes] of found.rare ?? []) add(part, "rareKeyBytes", run, bytes);
  for (const { part, ...keyClass } of found.classes ?? []) tallies[part]?.classes.push(keyClass);
  return tallies;
}

export interface TallyRequest {
  heap: Heap;
  hasToast: boolean;
  draw: Draw;
  /** How many rows the draw may find. */
  expectedRows: number;
  readings: IndexReading[];
}

function prepare(
  { heap, hasToast, draw, expectedRows, readings }: TallyRequest,
  blockBytes: number,
  rowsOf: (values: ScanValues) => Sql,
): [Sql, (found: Found) => Tallies] {
  const values = new ScanValues();
  const thinning = Math.max(1, Math.round(expectedRows / CLASSED_ROWS));
  const { narrow, wide, widths } = rowMeasures(values, heap, hasToast, blockBytes);
  const ofIndexes = readings.map((reading) => indexParts(values, reading));
  const parts = [narrow, wide, ...ofIndexes.flat()];
  const query = tallyQuery({ heap, draw, thinning, blockBytes, values }, parts, widths, rowsOf);
  const toResult = (found: Found): Tallies => {
    const [narrow, wide, ...rest] = toTallies(found, parts.length, draw) as [Tally, Tally, ...Tally[]];
    const indexes = readings.map(({ index }, at): [Btree, IndexTally] => {
      const [entries, outOfReach, ...prefixes] = rest.splice(0, ofIndexes[at]?.length) as [
        Tally,
        Tally,
        ...Tally[],
      ];
      return [index, { entries, outOfReach, prefixes }];
    });
    const [wideRows, lastLiveBlock] = [found.wideRows ?? [], found.lastLiveBlock ?? -1];
    return { draw, thinning, narrow, wide, wideRows, lastLiveBlock, indexes: new Map(indexes) };
  };
  return [query, toResult];
}

export async function tallyBlocks(reader: RowReader, request: TallyRequest): Promise<Tallies> {
  const { heap, draw } = request;
  const [query, toResult] = prepare(request, reader.blockBytes, (values) => blockRows(heap, values, draw));
  const isEmpty = heap.pages === 0;
  const nothing = { sums: null, rare: null, classes: null, wideRows: null, lastLiveBlock: null };
  return toResult(isEmpty ? nothing : await reader.read(heap, query, pagesOf(draw)));
}

/** All the rows of a partial index, found through it. Null if it may not be used, or has `rowLimit` rows or more. */
export async function tallyThroughIndex(
  reader: RowReader,
  heap: Heap,
  reading: IndexReading,
  rowLimit: number,
): Promise<Tallies | null> {
  const { index } = reading;
  const draw = { blocks: [0], spanPages: 0, share: 1 };
  const request = { heap, hasToast: false, draw, expectedRows: rowLimit, readings: [reading] };
  const [query, toResult] = prepare(
    request,
    reader.blockBytes,
    ({ selectList }) =>
      sql`(SELECT ${selectList} FROM ONLY ${raw(heap.quotedName)} WHERE ${raw(index.predicate ?? "true")} LIMIT ${rowLimit})`,
  );
  const found = await reader.readThrough<Found>(
    heap,
    index,
    query,
    rowLimit + index.sizeBytes / reader.blockBytes,
  );
  const tallies = found && toResult(found);
  return tallies && (tallies.narrow.rows[0] ?? 0) < rowLimit ? tallies : null;
}
