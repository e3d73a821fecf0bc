import { alignUp } from "./pages.ts";

// The size of an index tuple, from the widths of its columns.

const HEADER_BYTES = 8;
const NULL_BITMAP_BYTES = 8;
export const ALL_NULL_TUPLE_BYTES = HEADER_BYTES + NULL_BITMAP_BYTES;
/** Up to here a value has a one-byte header and no padding. */
export const SHORT_VALUE_BYTES = 127;
/** Each one doubles the patterns to weigh. */
const MOST_NULLABLE_COLUMNS = 6;

/** Statistics allow a range of sizes: the least and the most that they leave room for. */
export type Side = "least" | "most";

export interface Field {
  bytes: number;
  isVariable: boolean;
  alignmentBytes: number;
  /** Null if any share is possible. */
  nullShare: number | null;
}

function patternBytes(present: Field[], hasNulls: boolean, side: Side): number {
  let offset = hasNulls ? ALL_NULL_TUPLE_BYTES : HEADER_BYTES;
  // A mean width may be that of every value, or hide a spread that leaves the usual padding.
  let spreadOffset = offset;
  let isSpread = false;
  for (const { bytes, isVariable, alignmentBytes } of present) {
    const alignment = isVariable && bytes <= SHORT_VALUE_BYTES ? 1 : alignmentBytes;
    offset = alignUp(offset, alignment) + bytes;
    spreadOffset = isSpread ? spreadOffset + (alignment - 1) / 2 + bytes : offset;
    isSpread ||= isVariable;
  }
  return isSpread && side === "most" ? Math.max(alignUp(offset), spreadOffset + 3.5) : alignUp(offset);
}

/** The largest tuple that any mix of nulls makes. A null saves its value, and costs a bitmap. */
export function largestTupleBytes(fields: Field[], side: Side): number {
  const without = (absent: Field): Field[] => fields.filter((field) => field !== absent);
  const withOneNull = fields
    .filter(({ nullShare }) => nullShare !== 0)
    .map((absent) => patternBytes(without(absent), true, side));
  return Math.max(patternBytes(fields, false, side), ...withOneNull);
}

export function meanTupleBytes(fields: Field[], side: Side): number {
  const nullable = fields.filter(({ nullShare }) => nullShare !== 0);
  if (nullable.length === 0) return patternBytes(fields, false, side);
  if (nullable.length > MOST_NULLABLE_COLUMNS || nullable.some(({ nullShare }) => nullShare === null)) {
    if (side === "most") return largestTupleBytes(fields, side);
    const required = fields.filter(({ nullShare }) => nullShare === 0);
    return Math.min(patternBytes(fields, false, side), patternBytes(required, true, side));
  }

  const shares = nullable.map(({ nullShare }) => nullShare ?? 0);
  let meanBytes = 0;
  for (let pattern = 0; pattern < 2 ** nullable.length; pattern += 1) {
    const isNull = (at: number): boolean => at >= 0 && ((pattern >> at) & 1) === 1;
    const chance = shares.reduce((product, share, at) => product * (isNull(at) ? share : 1 - share), 1);
    const present = fields.filter((field) => !isNull(nullable.indexOf(field)));
    meanBytes += chance * patternBytes(present, pattern !== 0, side);
  }
  if (side === "least") return meanBytes;
  // More rows need a bitmap if the columns take turns at being null.
  const byChance = 1 - shares.reduce((product, share) => product * (1 - share), 1);
  const inTurns = shares.reduce((sum, share) => sum + share, 0);
  return meanBytes + NULL_BITMAP_BYTES * (Math.min(1, inTurns) - byChance);
}
