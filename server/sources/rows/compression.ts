import { raw, type Sql, sql } from "../../platform/connections/sql.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { mean } from "../../platform/statistics.ts";
import { type Draw, pagesOf, Z_95 } from "./draw.ts";
import type { Heap, IndexField } from "./model.ts";
import { blockRows, drawnBlocks, type RowReader } from "./reader.ts";
import {
  type Compression,
  fieldBytes,
  INDEX_COMPRESSES_FROM_BYTES,
  type IndexReading,
  ofEntries,
  ScanValues,
} from "./widths.ts";

// An index compresses values that the table keeps as they are, and no read-only function does the same. So a query
// looks for the repeats that pglz would find in some of them, and counts the bytes that it would write.

const TRIED_VALUES = 200;
const LONGEST_TRIED_BYTES = 4000;
const [SHORTEST_MATCH, LONGEST_MATCH] = [4, 273];
/** With its control bit. A match of 18 bytes or more takes a third byte. */
const BITS = { literal: 9, match: 17, longMatch: 25 };
const COMPRESSED_HEADER_BYTES = 8;
/** pglz gives up unless it saves a quarter. */
const WORTHWHILE_SHARE = 0.75;
/** How far off the count can be: for pglz on the stored bytes, and for lz4 or a type whose text form stands in. */
const ERROR_SHARES = { close: 0.03, rough: 0.35 };

function repeatsAt(at: Sql, length: Sql | number): Sql {
  return sql`position(substr(value, ${at}, ${length}) IN value) < ${at}`;
}

/** A look at 32 places spares the long way through a value that has few repeats. */
const PGLZ_BYTES = sql`CASE WHEN (SELECT count(*) FROM generate_series(1, 32) AS place
    WHERE ${repeatsAt(sql`place * (length(value) / 33)`, SHORTEST_MATCH)}) < 4 THEN length(value) ELSE (
  WITH RECURSIVE written (at, bits) AS (
    SELECT 1, 0
    UNION ALL
    SELECT at + matched, bits + CASE WHEN matched = 1 THEN ${BITS.literal} WHEN matched < 18 THEN ${BITS.match} ELSE ${BITS.longMatch} END
    FROM written, least(${LONGEST_MATCH}, length(value) - at + 1) AS longest, LATERAL (
      SELECT CASE WHEN longest < ${SHORTEST_MATCH} OR NOT ${repeatsAt(sql`at`, SHORTEST_MATCH)} THEN 1 ELSE coalesce((
        SELECT tried - 1 FROM generate_series(${SHORTEST_MATCH + 1}, longest) AS tried
        WHERE NOT ${repeatsAt(sql`at`, sql`tried`)} LIMIT 1), longest) END AS matched OFFSET 0) AS match
    WHERE at <= length(value))
  SELECT (max(bits) + 7) / 8 FROM written) END`;

type Trial = [storedBytes: number, textBytes: number, pglzBytes: number];

function trialsQuery(heap: Heap, reading: IndexReading, field: IndexField, draw: Draw): Sql {
  const values = new ScanValues();
  const [value, bytes] = [raw(field.sql), fieldBytes(field)];
  const isTried = sql`${bytes} > ${INDEX_COMPRESSES_FROM_BYTES} AND pg_column_compression(${value}) IS NULL`;
  const width = values.name(ofEntries(reading, bytes));
  const long = values.name(ofEntries(reading, sql`CASE WHEN ${isTried} THEN ${value} END`));
  const asBytes = field.form === "bytea" ? long : sql`convert_to(concat(${long}), getdatabaseencoding())`;
  return sql`SELECT coalesce(json_agg(ARRAY[bytes, length(value), ${PGLZ_BYTES}]), '[]') AS trials
    FROM (SELECT ${width} AS bytes, substr(${asBytes}, 1, ${LONGEST_TRIED_BYTES}) AS value
      FROM (SELECT scanned.* FROM ${drawnBlocks(draw)}, LATERAL ${blockRows(heap, values, draw)} AS scanned
        WHERE num_nonnulls(${long}) = 1 ORDER BY random() LIMIT ${TRIED_VALUES}) AS picked OFFSET 0) AS tried`;
}

/** A line through the sizes before and after. Null if none of the field's long values would be compressed. */
export async function tryCompression(
  reader: RowReader,
  heap: Heap,
  reading: IndexReading,
  field: IndexField,
  draw: Draw,
): Promise<Compression | null> {
  const { trials } = await reader.read<{ trials: Trial[] }>(
    heap,
    trialsQuery(heap, reading, field, draw),
    pagesOf(draw),
  );
  const points = trials.map(([before, textBytes, pglzBytes]) => {
    const share = pglzBytes / Math.max(1, textBytes);
    return {
      before,
      after: share < WORTHWHILE_SHARE ? COMPRESSED_HEADER_BYTES + share * (before - 4) : before,
    };
  });
  const compressed = points.filter(({ before, after }) => after < before);
  if (compressed.length === 0) return null;
  const meanBefore = mean(points.map(({ before }) => before)) ?? 0;
  const meanAfter = mean(points.map(({ after }) => after)) ?? 0;
  const spread = sumOf(points, ({ before }) => (before - meanBefore) ** 2);
  const fitted =
    sumOf(points, ({ before, after }) => (before - meanBefore) * (after - meanAfter)) / (spread || 1);
  // No value may come out longer than it was, or as nothing.
  const slope = Math.max(
    0,
    Math.min(
      fitted,
      (meanAfter - COMPRESSED_HEADER_BYTES) / Math.max(1, meanBefore - INDEX_COMPRESSES_FROM_BYTES),
      1,
    ),
  );
  const intercept = meanAfter - slope * meanBefore;
  const scatter = Math.sqrt(sumOf(points, ({ before, after }) => (after - intercept - slope * before) ** 2));
  const errorShare = field.usesPglz && field.form !== "other" ? ERROR_SHARES.close : ERROR_SHARES.rough;
  const margin = Math.hypot(Z_95 * scatter, errorShare * sumOf(compressed, ({ after }) => after));
  return { intercept, slope, marginShare: margin / points.length / meanAfter };
}
