import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { raw, sql } from "../../platform/connections/sql.ts";
import { sum, sumOf } from "../../platform/model/sums.ts";
import { LINE_POINTER_BYTES } from "../estimate/pages.ts";
import { drawBlocks, marginOfTotal, pagesOf, RUN_PAGES } from "../rows/draw.ts";
import { sampledRepeats } from "../rows/duplicates.ts";
import type { Btree, Column, IndexField, SampleTable } from "../rows/model.ts";
import { INDEX_TUPLE_HEADER_BYTES } from "../rows/packing.ts";
import type { RowReader } from "../rows/reader.ts";
import { type IndexTally, type Tallies, tallyBlocks } from "../rows/tally.ts";
import { type IndexReading, mayNeedToast } from "../rows/widths.ts";
import type { IndexedRows, KindFacts, Range } from "./model.ts";

// Counts an index's rows in a row sample, by tallying B-trees that stand for it. No TOASTed value is fetched.

/** If more of the keys than this could not be read, the rest do not speak for them. */
const UNREAD_SHARE = 0.05;
const ROW_OVERHEAD_BYTES = 36;

function asField(column: Column): IndexField {
  return { ...column, isExpression: false, quotedCollation: null, form: "other", usesPglz: false };
}

/** The numbers of the columns that this part of the definition may read. A name inside another only errs on the safe side. */
function columnsIn(text: string, table: SampleTable, { computedFrom, fields }: Btree): number[] {
  return table.columns.flatMap(({ sql: name }, at) => {
    const isComputedFrom = computedFrom.includes(at + 1) && text.includes(name);
    const isKey = text.includes(name) && fields.some((field) => field.sql === name);
    return computedFrom.includes(0) || isComputedFrom || isKey ? at + 1 : [];
  });
}

function outOfReach(text: string, table: SampleTable, index: Btree, blockBytes: number): string | null {
  if (!table.toast?.pages) return null;
  const computedFrom = columnsIn(text, table, index);
  return mayNeedToast(table, { ...index, computedFrom, fields: [] }, blockBytes)?.text ?? null;
}

function reading(index: Btree, isOutOfReach: string | null): IndexReading {
  return { index, isOutOfReach: isOutOfReach === null ? null : raw(isOutOfReach), compressions: new Map() };
}

/** The first has the index's rows and the widths of its columns. The second, for a formula, has its keys. */
function readingsOf(table: SampleTable, index: Btree, facts: KindFacts, blockBytes: number): IndexReading[] {
  const predicate = index.predicate ?? "true";
  // A test for null does not fetch the value.
  const byValue = table.columns.reduce(
    (text, { sql: name }) => text.replaceAll(`(${name} IS NOT NULL)`, "").replaceAll(`(${name} IS NULL)`, ""),
    predicate,
  );
  const isUndecided = index.predicate === null ? null : outOfReach(byValue, table, index, blockBytes);
  const keys = index.fields.map((field) => field.sql).join(" ");
  const numbers = columnsIn(keys, table, index);
  const columns = table.columns.filter(({ isStored }, at) => isStored && numbers.includes(at + 1));
  const fields = columns.length > 0 ? columns.map(asField) : index.fields;
  const rows = reading({ ...index, fields, keyCount: 0, deduplicates: false }, isUndecided);
  if (!accessMethodOf(facts).hasSizeFormula) return [rows];

  const isUnread = outOfReach(keys, table, index, blockBytes);
  const hasKey = sql`CASE WHEN ${raw(predicate)} THEN num_nonnulls(${raw(index.fields[0]?.sql ?? "NULL")}) = 1 END`;
  const isPassedOver =
    isUndecided || isUnread
      ? `(CASE WHEN ${isUndecided ?? false} THEN true WHEN ${predicate} THEN ${isUnread ?? false} ELSE false END)`
      : null;
  return [rows, reading({ ...index, predicate: hasKey.text, deduplicates: true }, isPassedOver)];
}

function total(byRun: number[], { draw, narrow }: Tallies): Range {
  const rows = sum(byRun) / draw.share;
  const fullestPageRows = Math.max(1, ...narrow.rows) / RUN_PAGES;
  const margin = marginOfTotal(draw, byRun, fullestPageRows);
  return { least: Math.max(sum(byRun), rows - margin), most: rows + margin };
}

function withUnread({ entries, outOfReach }: IndexTally): number[] {
  return entries.rows.map((rows, run) => rows + (outOfReach.rows[run] ?? 0));
}

function keysOf(ofKeys: IndexTally, tallies: Tallies): Pick<IndexedRows, "repeats" | "keySizes"> {
  const { entries, outOfReach } = ofKeys;
  const classedRows = sumOf(entries.classes, ({ rows, keys }) => rows * keys);
  if (classedRows === 0 || sum(outOfReach.rows) > UNREAD_SHARE * classedRows * tallies.thinning)
    return { repeats: null, keySizes: null };
  // Thinning passes over whole keys, and what it missed belongs to a few very common ones.
  const missedRows = (sum(entries.rows) - classedRows * tallies.thinning) / tallies.draw.share;
  const missed = missedRows >= 1 ? [{ rows: missedRows, keys: 1 }] : [];
  return {
    repeats: sampledRepeats(entries, tallies).likely.map((groups) => [...groups, ...missed]),
    keySizes: entries.classes.map(({ bytes, rows, keys }) => ({
      bytes: (bytes & -8) - INDEX_TUPLE_HEADER_BYTES,
      share: (rows * keys) / classedRows,
    })),
  };
}

function indexedRows(ofRows: IndexTally, ofKeys: IndexTally | undefined, tallies: Tallies): IndexedRows {
  const found = sum(ofRows.entries.rows);
  const rows = {
    least: total(ofRows.entries.rows, tallies).least,
    most: total(withUnread(ofRows), tallies).most,
  };
  const valueBytes =
    found > 0 ? sum(ofRows.entries.bytes) / found - INDEX_TUPLE_HEADER_BYTES - LINE_POINTER_BYTES : null;
  const base = { from: "row sample", rows, valueBytes } as const;
  if (!ofKeys) return { ...base, entries: rows, repeats: null, keySizes: null };
  // A key that is too long to be read is not null.
  const all = total(withUnread(ofKeys), tallies);
  const entries = {
    least: Math.max(0, all.least - sum(ofRows.outOfReach.rows) / tallies.draw.share),
    most: all.most,
  };
  return { ...base, entries, ...keysOf(ofKeys, tallies) };
}

/** One statement. An index that would run another role's code is left out. */
export async function sampleIndexedRows(
  reader: RowReader,
  table: SampleTable,
  wanted: KindFacts[],
  samplePages: number,
): Promise<Map<number, IndexedRows>> {
  const { blockBytes } = reader;
  const byIndex = wanted.flatMap((facts) => {
    const index = table.indexes.find(({ oid, isTrusted }) => oid === facts.oid && isTrusted);
    return index ? { oid: facts.oid, readings: readingsOf(table, index, facts, blockBytes) } : [];
  });
  if (byIndex.length === 0) return new Map();
  const draw = drawBlocks(table.pages, samplePages);
  const expectedRows = pagesOf(draw) * (table.rowsPerPage ?? blockBytes / ROW_OVERHEAD_BYTES);
  const readings = byIndex.flatMap((one) => one.readings);
  const tallies = await tallyBlocks(reader, { heap: table, hasToast: false, draw, expectedRows, readings });
  return new Map(
    byIndex.map(({ oid, readings }) => {
      const [ofRows, ofKeys] = readings.map(({ index }) => tallies.indexes.get(index));
      return [oid, indexedRows(ofRows as IndexTally, ofKeys, tallies)];
    }),
  );
}
