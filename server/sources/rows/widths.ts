import { joined, raw, type Sql, sql } from "../../platform/connections/sql.ts";
import { alignUp } from "../estimate/pages.ts";
import type { Btree, Column, Field, Heap, IndexField } from "./model.ts";
import { INDEX_TUPLE_HEADER_BYTES, toastThresholdBytes } from "./packing.ts";

// SQL for the size of the tuples that a row would get. It calls pg_column_size on single values only: on a whole
// row, that would fetch every TOASTed value.

/** The select list of a scan. It computes each value once, however many sizes depend on it. */
export class ScanValues {
  readonly #names = new Map<string, Sql>();

  name({ text }: Sql): Sql {
    const name = this.#names.get(text) ?? sql`v${this.#names.size}`;
    this.#names.set(text, name);
    return name;
  }

  get selectList(): Sql {
    return joined([...this.#names].map(([text, name]) => sql`${raw(text)} AS ${name}`));
  }
}

/** One thing to add up over the rows, in terms of the scan's values. */
export interface Measure {
  /** Null for a row that it leaves out. */
  bytes: Sql;
  /** A hash that is equal for equal keys, if their repeats matter. */
  key?: Sql;
}

/** Up to here a varlena has a one-byte header and no padding. */
const SHORT_VALUE_BYTES = 127;
/** A value this small is never moved out of line. */
const ALWAYS_INLINE_BYTES = 20;
const HEAP_HEADER_BYTES = 23;

/** As a tuple would store it. A computed value has a four-byte header until then. */
function packedBytes(value: Sql): Sql {
  return sql`pg_column_size(ROW(${value})) - ${alignUp(HEAP_HEADER_BYTES)}`;
}

/** 0 for a null. */
function storedBytes({ sql: value, lengthBytes, isNullable }: Field): Sql {
  if (lengthBytes > 0 && !isNullable) return sql`${lengthBytes}`;
  return sql`coalesce(pg_column_size(${raw(value)}), 0)`;
}

/** Each field nests the expression deeper, and the server's stack has a limit. A new start misses 7 bytes at most. */
const FIELDS_PER_SUM = 200;

/** The bytes of these fields and the padding between them, from an aligned start. */
function dataBytes(fields: Field[], widths: Sql[]): Sql {
  let offset = sql`0`;
  let alignedTo = 8;
  for (const [at, { lengthBytes, alignmentBytes, isNullable, storage }] of fields.entries()) {
    const width = widths[at] as Sql;
    const isConstant = lengthBytes > 0 && !isNullable;
    if (alignmentBytes > alignedTo) {
      const unpaddedBytes = lengthBytes === -1 && storage !== "p" ? SHORT_VALUE_BYTES : 0;
      const mask = sql`(CASE WHEN ${width} > ${unpaddedBytes} THEN ${alignmentBytes - 1} ELSE 0 END)`;
      offset = sql`((${offset} + ${mask}) & ~ ${mask})`;
      if (isConstant) alignedTo = alignmentBytes;
    }
    offset = sql`${offset} + ${width}`;
    alignedTo = lengthBytes > 0 ? Math.min(alignedTo, lengthBytes & -lengthBytes) : 1;
  }
  return offset;
}

/** A tuple's length before its last padding, from the width of each field. */
function tupleBytes(fields: Field[], widths: Sql[], headerBytes: number, withNullsBytes: number): Sql {
  const sums: Sql[] = [];
  for (let at = 0; at === 0 || at < fields.length; at += FIELDS_PER_SUM)
    sums.push(dataBytes(fields.slice(at, at + FIELDS_PER_SUM), widths.slice(at, at + FIELDS_PER_SUM)));
  const offset = sql`(${joined(sums, ") + (")})`;
  const nullable = widths.filter((_, at) => fields[at]?.isNullable);
  if (nullable.length === 0 || headerBytes === withNullsBytes) return sql`(${headerBytes} + ${offset})`;
  return sql`(CASE least(${joined(nullable)}) WHEN 0 THEN ${withNullsBytes} ELSE ${headerBytes} END + ${offset})`;
}

function aligned(bytes: Sql): Sql {
  return sql`((${bytes} + 7) & -8)`;
}

/** A constant stays in sight, so that the planner can fold what is built on it. */
function named(values: ScanValues, width: Sql): Sql {
  return /^\d+$/.test(width.text) ? width : values.name(width);
}

function columnBytes(column: Column): Sql {
  const bytes = storedBytes(column);
  if (!column.hasMissingValue || column.lengthBytes > 0) return bytes;
  return sql`CASE WHEN ${bytes} <= ${ALWAYS_INLINE_BYTES} THEN ${packedBytes(raw(column.sql))} ELSE ${bytes} END`;
}

export interface RowMeasures {
  /** Rows that a rewrite stores as they are. */
  narrow: Measure;
  /** Rows from which it moves values to the TOAST table, with all their values counted in. */
  wide: Measure;
  /** Of a wide row, as text: that size, then the widths of the values that can be moved. */
  widths: Sql;
}

export function rowMeasures(
  values: ScanValues,
  heap: Heap,
  hasToast: boolean,
  blockBytes: number,
): RowMeasures {
  const stored = heap.columns.filter(({ isStored }) => isStored);
  const widths = stored.map((column) => named(values, columnBytes(column)));
  const withNullsBytes = alignUp(HEAP_HEADER_BYTES + Math.ceil(heap.columns.length / 8));
  const headerBytes = stored.length < heap.columns.length ? withNullsBytes : alignUp(HEAP_HEADER_BYTES);
  const bytes = aligned(tupleBytes(stored, widths, headerBytes, withNullsBytes));
  if (!hasToast) return { narrow: { bytes }, wide: { bytes: sql`NULL::int` }, widths: sql`NULL::text` };
  const limit = toastThresholdBytes(blockBytes);
  const movable = widths.filter((_, at) => ["x", "e"].includes(stored[at]?.storage ?? ""));
  return {
    narrow: { bytes: sql`nullif(least(${bytes}, ${limit + 1}), ${limit + 1})` },
    wide: { bytes: sql`nullif(greatest(${bytes}, ${limit}), ${limit})` },
    widths: sql`ARRAY[${joined([bytes, ...movable])}]::text`,
  };
}

/** How an index compresses a field's long values: to `intercept + slope * bytes`. */
export interface Compression {
  intercept: number;
  slope: number;
  /** The 95% margin of their mean size, as a share of it. */
  marginShare: number;
}

/** An index tries to compress a value that is longer than this, and that the table has not compressed. */
export const INDEX_COMPRESSES_FROM_BYTES = 510;

export function isCompressible({ storage }: Field): boolean {
  return storage === "x" || storage === "m";
}

export function fieldBytes(field: IndexField, compression?: Compression): Sql {
  const value = raw(field.sql);
  if (field.lengthBytes === -2) return sql`coalesce(octet_length((${value})::name::text) + 1, 0)`;
  const bytes = field.isExpression && field.lengthBytes < 0 ? packedBytes(value) : storedBytes(field);
  if (!compression) return bytes;
  return sql`CASE WHEN ${bytes} > ${INDEX_COMPRESSES_FROM_BYTES} AND pg_column_compression(${value}) IS NULL
    THEN (${compression.intercept}::float8 + ${compression.slope}::float8 * (${bytes}))::int ELSE ${bytes} END`;
}

/**
 * The numbers of leading fields to which an internal page may cut a key, where that can save much: before a field
 * of variable width, and before the INCLUDE columns.
 */
export function prefixLengths({ fields, keyCount }: Btree): number[] {
  return fields.flatMap(({ lengthBytes }, at) =>
    at > 0 && (at === keyCount || (at < keyCount && lengthBytes < 0)) ? at : [],
  );
}

/**
 * True for a row whose entry may depend on a TOASTed value. SQL cannot ask where a value is, but the widest are moved
 * first, and only while the row is too long.
 */
export function mayNeedToast(table: Heap, index: Btree, blockBytes: number): Sql | null {
  const { columns } = table;
  const fixedBytes = columns.reduce((total, { lengthBytes }) => total + Math.max(0, lengthBytes) + 4, 32);
  const roomBytes = (table.toastTargetBytes ?? toastThresholdBytes(blockBytes)) - fixedBytes;
  const variable = columns.filter(({ lengthBytes }) => lengthBytes === -1);
  const inlineBytes = Math.max(ALWAYS_INLINE_BYTES, Math.floor(roomBytes / variable.length));
  const isHashed = index.deduplicates || prefixLengths(index).length > 0;
  const tests = columns.flatMap((column, at) => {
    if (!column.isStored || column.storage === "p") return [];
    const isComputedFrom = index.computedFrom.some((number) => number === 0 || number === at + 1);
    if (!isComputedFrom && !index.fields.some((field) => field.sql === column.sql)) return [];
    const readFromBytes = isComputedFrom || isHashed ? 0 : INDEX_COMPRESSES_FROM_BYTES;
    return sql`${storedBytes(column)} > ${Math.max(inlineBytes, readFromBytes)}`;
  });
  return tests.length > 0 ? sql`(${joined(tests, " OR ")})` : null;
}

/** An index as a sample reads it. */
export interface IndexReading {
  index: Btree;
  /** See `mayNeedToast`. Such rows are counted, and left alone. */
  isOutOfReach: Sql | null;
  /** By the field's position. */
  compressions: Map<number, Compression>;
}

/** Null for rows outside the index, on which its expressions may fail. */
export function ofEntries({ index, isOutOfReach }: IndexReading, value: Sql): Sql {
  const inIndex = index.predicate ? sql`CASE WHEN ${raw(index.predicate)} THEN ${value} END` : value;
  return isOutOfReach ? sql`CASE WHEN NOT ${isOutOfReach} THEN ${inIndex} END` : inIndex;
}

/**
 * A tuple of the first `length` fields. Its size is a multiple of 8, plus 1 if the first field is null: those
 * entries lie together, and fill pages of their own.
 */
export function entryBytes(values: ScanValues, reading: IndexReading, length: number): Sql {
  // A compressed value keeps a full header and its padding however short it is, as a plain one does.
  const fields = reading.index.fields
    .slice(0, length)
    .map((field, at): IndexField => (reading.compressions.has(at) ? { ...field, storage: "p" } : field));
  const widths = fields.map((field, at) =>
    named(values, ofEntries(reading, fieldBytes(field, reading.compressions.get(at)))),
  );
  const bytes = aligned(tupleBytes(fields, widths, INDEX_TUPLE_HEADER_BYTES, 2 * INDEX_TUPLE_HEADER_BYTES));
  return fields[0]?.isNullable ? sql`(${bytes} + (${widths[0] as Sql} = 0)::int)` : bytes;
}

/** The text forms are hashed, since not every type has a hash function, and a bigint's has only 32 bits. */
export function keyHash(values: ScanValues, reading: IndexReading, length: number): Sql {
  const keys = reading.index.fields
    .slice(0, length)
    .map((field) => sql`(${raw(field.sql)}) ${collation(field, '"C"')}`);
  return values.name(
    ofEntries(reading, sql`hashtextextended(concat(${joined(keys, ", chr(1), ")}) COLLATE "C", 0)`),
  );
}

export function collation({ quotedCollation }: IndexField, name = quotedCollation): Sql {
  return raw(quotedCollation ? `COLLATE ${name}` : "");
}
