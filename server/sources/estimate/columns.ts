import type { IndexColumn, IndexStatistics } from "../model.ts";
import { type Sampling, shareMargin } from "./keys.ts";
import { type Field, SHORT_VALUE_BYTES, type Side } from "./tuples.ts";

// What a column's statistics, which describe the table, say of its values in the index.

const TOAST_POINTER_BYTES = 18;
/** From this mean on, some values may be long enough for the index to compress, or the table to move out of line. */
const WIDE_VALUE_BYTES = 256;
const SHORTEST_VALUE_BYTES = 2;

/** An expression is sampled over the index's rows, and a column over the table's. */
export function samplingOf(statistics: IndexStatistics, column: IndexColumn): Sampling {
  const indexRows = Math.max(1, statistics.indexRows ?? 0);
  const tableRows = statistics.isPartial ? Math.max(indexRows, statistics.tableRows ?? 0) : indexRows;
  const drawnShare = Math.min(1, Math.max(statistics.sampleRows, 300 * column.statisticsTarget) / tableRows);
  const rows = column.isExpression ? indexRows : tableRows;
  return { rows, sampledRows: rows * drawnShare };
}

/** Its statistics include rows that the index leaves out, and that may be quite unlike the rest. */
export function isSampledBeyondIndex({ isPartial }: IndexStatistics, column: IndexColumn): boolean {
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

export function fieldOf(statistics: IndexStatistics, column: IndexColumn, side: Side): Field {
  return {
    bytes: column.fixedBytes ?? variableBytes(statistics, column, side),
    isVariable: column.fixedBytes === null,
    alignmentBytes: column.alignmentBytes,
    nullShare: nullShareOf(statistics, column, side),
  };
}
