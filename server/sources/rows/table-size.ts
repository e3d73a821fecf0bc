import { sum, sumOf } from "../../platform/model/sums.ts";
import { mean } from "../../platform/statistics.ts";
import { alignUp, LINE_POINTER_BYTES } from "../estimate/pages.ts";
import { marginOfTotal } from "./draw.ts";
import type { Heap } from "./model.ts";
import {
  type HeapRun,
  heapCapacityBytes,
  heapPageBytes,
  heapRoomBytes,
  toastThresholdBytes,
} from "./packing.ts";
import type { Tallies } from "./tally.ts";

// The size of a table and of its TOAST table after a rewrite.

const TOAST_POINTER_BYTES = 18;
/** The tuple header, the value's OID, the chunk's number and its length. */
const CHUNK_OVERHEAD_BYTES = 36;
/** Enough of a long value's chunks to show how they fill pages. */
const MOST_REPLAYED_CHUNKS = 2000;
const SMALLEST_ROW_BYTES = 32;

export interface Predicted {
  bytes: number;
  /** The part of the margin that a larger sample would narrow. */
  noiseBytes: number;
}

interface Toasted {
  rowBytes: number;
  movedBytes: number[];
}

/** A rewrite fetches each value back, as it is stored, and moves the widest out again until the row is short enough. */
function toasted([wholeBytes = 0, ...widths]: number[], heap: Heap, blockBytes: number): Toasted {
  const targetBytes = heap.toastTargetBytes ?? toastThresholdBytes(blockBytes);
  const row: Toasted = { rowBytes: wholeBytes, movedBytes: [] };
  const move = (bytes: number): void => {
    row.movedBytes.push(bytes);
    row.rowBytes -= bytes - TOAST_POINTER_BYTES;
  };
  for (const bytes of widths.toSorted((a, b) => b - a))
    if (row.rowBytes > targetBytes && bytes > alignUp(TOAST_POINTER_BYTES)) move(bytes);
  // A value with storage MAIN goes only if the row would not fit a page.
  if (row.rowBytes >= heapCapacityBytes(blockBytes)) move(row.rowBytes - SMALLEST_ROW_BYTES);
  return { ...row, rowBytes: alignUp(row.rowBytes) };
}

function chunksOf(valueBytes: number, blockBytes: number): number[] {
  const fullBytes = toastThresholdBytes(blockBytes);
  const dataBytes = fullBytes - CHUNK_OVERHEAD_BYTES;
  const full = Array(Math.min(MOST_REPLAYED_CHUNKS, Math.floor(valueBytes / dataBytes))).fill(fullBytes);
  return valueBytes % dataBytes > 0
    ? [...full, alignUp(CHUNK_OVERHEAD_BYTES + (valueBytes % dataBytes))]
    : full;
}

function withPointers(tupleBytes: number[]): number {
  return sum(tupleBytes) + LINE_POINTER_BYTES * tupleBytes.length;
}

export interface Rewritten {
  liveRows: number;
  /** How many rows a full page holds. */
  pageRows: number;
  /** The mean size of the row that a byte belongs to. Long rows are the likelier to end a page. */
  typicalRowBytes: number;
  heap: Predicted;
  /** From the values that the table's rows point to. A sample can miss the few largest, which may be most of it. */
  toast: Predicted;
  /** The bytes of chunks in each page of the new TOAST table. */
  toastPageBytes: number;
}

export function rewriteTable(
  heap: Heap,
  { draw, narrow, wide, wideRows }: Tallies,
  blockBytes: number,
): Rewritten {
  const [narrowRows, wideCount] = [sum(narrow.rows), sum(wide.rows)];
  const wideBytes = sum(wide.bytes) / Math.max(1, wideCount) - LINE_POINTER_BYTES;
  const listed =
    wideRows.length > 0 || wideCount === 0 ? wideRows : [[wideBytes, wideBytes - SMALLEST_ROW_BYTES]];
  const rows = listed.map((widths) => toasted(widths, heap, blockBytes));
  const rowBytes = (mean(rows.map((row) => row.rowBytes)) ?? 0) + LINE_POINTER_BYTES;
  const chunks = rows.map(({ movedBytes }) => movedBytes.flatMap((bytes) => chunksOf(bytes, blockBytes)));
  const dataBytes = sumOf(chunks, (some) => sum(some) - CHUNK_OVERHEAD_BYTES * some.length);
  const chunkedRatio = sumOf(chunks, withPointers) / Math.max(1, dataBytes);
  const keptBytes =
    (mean(rows.map((row) => row.rowBytes - TOAST_POINTER_BYTES * row.movedBytes.length)) ?? 0) +
    LINE_POINTER_BYTES;

  const classedRows = sumOf(narrow.classes, (keyClass) => keyClass.rows);
  const runs: HeapRun[] = [
    ...narrow.classes.map(({ bytes, rows }) => ({
      tupleBytes: [bytes],
      weight: (rows * narrowRows) / classedRows,
    })),
    ...rows.map((row) => ({ tupleBytes: [row.rowBytes], weight: wideCount / rows.length })),
  ];
  const toastPageBytes = heapPageBytes(
    chunks.map((tupleBytes) => ({ tupleBytes, weight: 1 })),
    { fillFactorPercent: 100, blockBytes },
  );
  const heapByRun = narrow.bytes.map((bytes, run) => bytes + (wide.rows[run] ?? 0) * rowBytes);
  const rule = { fillFactorPercent: heap.fillFactorPercent, blockBytes };
  // Inserts fit short rows into the gaps that long ones leave, and a rewrite keeps that order.
  const todaysBytes = sum(heapByRun) / draw.share / Math.max(1, heap.pages);
  const pageBytes = Math.max(heapPageBytes(runs, rule), todaysBytes <= heapRoomBytes(rule) ? todaysBytes : 0);
  const toastByRun = wide.bytes.map(
    (bytes, run) => chunkedRatio * (bytes - (wide.rows[run] ?? 0) * keptBytes),
  );
  const predicted = (byRun: number[], perPage: number, fullPage: number): Predicted => ({
    bytes: blockBytes * Math.max(0, Math.ceil(sum(byRun) / draw.share / perPage - 1e-6)),
    noiseBytes: (blockBytes * marginOfTotal(draw, byRun, fullPage)) / perPage,
  });
  const meanRowBytes = sum(heapByRun) / (narrowRows + wideCount) || SMALLEST_ROW_BYTES + LINE_POINTER_BYTES;
  const bytesOf = ({ tupleBytes, weight }: HeapRun): number => weight * sum(tupleBytes);
  return {
    typicalRowBytes: sumOf(runs, (run) => bytesOf(run) * sum(run.tupleBytes)) / sumOf(runs, bytesOf) || 0,
    liveRows: Math.round((narrowRows + wideCount) / draw.share),
    pageRows: pageBytes / meanRowBytes,
    heap: predicted(heapByRun, pageBytes, pageBytes),
    toast: predicted(toastByRun, toastPageBytes, 0),
    toastPageBytes,
  };
}

/** From a sample of the TOAST table itself, whose chunks a rewrite writes in the order of the table's rows. */
export function rewriteChunks(
  { draw, narrow }: Tallies,
  { toastPageBytes }: Rewritten,
  blockBytes: number,
): Predicted {
  return {
    bytes: blockBytes * Math.ceil(sum(narrow.bytes) / draw.share / toastPageBytes - 1e-6),
    noiseBytes: (blockBytes * marginOfTotal(draw, narrow.bytes, toastPageBytes)) / toastPageBytes,
  };
}

/** The end of the file in which the sample found no live row. A run stands for the stretch around it. */
export function emptyTailPages({ pages }: Heap, { draw, lastLiveBlock }: Tallies): number {
  const firstEmpty =
    draw.share === 1
      ? lastLiveBlock + 1
      : draw.blocks.find((block) => block > (lastLiveBlock | 1) || lastLiveBlock < 0);
  return Math.max(0, pages - (firstEmpty ?? pages));
}
