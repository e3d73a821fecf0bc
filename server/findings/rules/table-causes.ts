import type { TableSpace } from "../../catalog/model/table-space.ts";
import type { TableCounters } from "../../catalog/model/usage.ts";
import { formatBytes, formatCount } from "../../platform/format/quantities.ts";
import type { Cause } from "./bloat-causes.ts";
import { evidence, type TableSubject } from "./subject.ts";

// What a table's bloat is made of, and why it is there.

/** The parts can overlap: dead tuples may lie in the empty tail, and any part in the TOAST table. */
export interface BloatParts {
  sizeBytes: number;
  bloatBytes: number;
  marginBytes: number;
  deadBytes: number;
  droppedBytes: number;
  /** A row sample cannot read a dropped column, so any of this much bloat may be its values. */
  maybeDroppedBytes: number;
  tailBytes: number;
  toastBytes: number;
  /** How many rows of today's average size the bloat has room for. */
  spareRows: number;
  liveRows: number;
  rowsUpdated: number;
  rowsDeleted: number;
}

/** A row sample cannot see dead tuples, so the counters stand in. */
function deadTupleBytes(space: TableSpace, counters: TableCounters | null, rowBytes: number | null): number {
  if (space.deadTupleBytes !== null) return space.deadTupleBytes;
  if (!counters?.deadRows) return 0;
  return rowBytes === null ? space.sizeBytes : counters.deadRows * rowBytes;
}

export function partsOf(
  { counters, droppedColumnCount }: TableSubject,
  space: TableSpace,
  rebuiltBytes: number,
): BloatParts {
  const { sizeBytes, liveRows, toastRebuiltBytes } = space;
  const bloatBytes = sizeBytes - rebuiltBytes;
  const within = (bytes: number | null): number => Math.max(0, Math.min(bytes ?? 0, bloatBytes));
  const rowBytes = liveRows && rebuiltBytes ? rebuiltBytes / liveRows : null;
  return {
    ...{ sizeBytes, bloatBytes, marginBytes: space.rebuiltMarginBytes ?? 0 },
    deadBytes: within(deadTupleBytes(space, counters, rowBytes)),
    droppedBytes: within(space.droppedColumnBytes),
    maybeDroppedBytes: droppedColumnCount > 0 && space.droppedColumnBytes === null ? bloatBytes : 0,
    tailBytes: within(space.emptyTailBytes),
    toastBytes: within(toastRebuiltBytes === null ? 0 : space.toastBytes - toastRebuiltBytes),
    spareRows: rowBytes === null ? 0 : bloatBytes / rowBytes,
    liveRows: liveRows ?? 0,
    rowsUpdated: counters?.rowsUpdated ?? 0,
    rowsDeleted: counters?.rowsDeleted ?? 0,
  };
}

export function sumParts([first, ...rest]: [BloatParts, ...BloatParts[]]): BloatParts {
  const sum = { ...first };
  for (const parts of rest)
    for (const name of Object.keys(sum) as (keyof BloatParts)[]) sum[name] += parts[name];
  // Separate samples err independently.
  sum.marginBytes = Math.sqrt(
    [first, ...rest].reduce((squares, parts) => squares + parts.marginBytes ** 2, 0),
  );
  return sum;
}

/** Of the rows that would fill the bloat, the share that counted changes must explain. */
const EXPLAINED_SHARE = 0.25;

export function isExplained({ rowsUpdated, rowsDeleted, spareRows }: BloatParts): boolean {
  return rowsUpdated + rowsDeleted >= Math.max(1, EXPLAINED_SHARE * spareRows);
}

/** Replacing every row between two vacuums doubles a table. Beyond this, the free space is more than it works in. */
const WORKING_SHARE = 0.6;
const REFILLS = 2;

/** The file has been filled several times over, and not by updates that came before one large delete. */
export function isWorkingSpace(parts: BloatParts, leniency: number): boolean {
  const { sizeBytes, bloatBytes, droppedBytes, spareRows, liveRows, rowsUpdated, rowsDeleted } = parts;
  const refills = (rows: number): boolean => leniency * rows >= REFILLS * (liveRows + spareRows);
  return (
    bloatBytes <= leniency * WORKING_SHARE * sizeBytes &&
    droppedBytes < bloatBytes / 2 &&
    (refills(rowsDeleted) || (refills(rowsUpdated) && rowsDeleted < EXPLAINED_SHARE * spareRows))
  );
}

const REUSABLE = "New rows can reuse the space, but the file does not shrink.";
const CAUSES = {
  "dead-tuples": "The largest part of the bloat is dead tuples that VACUUM has not removed.",
  "empty-tail": "The end of the file holds no live rows, so a plain VACUUM can cut it off.",
  "dropped-column": "The values of a dropped column stay in each row until the row is rewritten.",
  toast: `Large values were deleted or replaced, and have left free space in the TOAST table. ${REUSABLE}`,
  deletes: `Deletes have left free space throughout the table. ${REUSABLE}`,
  updates: `Updates wrote new row versions faster than VACUUM freed the old ones, so the table grew. ${REUSABLE}`,
  "free-space": `The pages are largely empty, and the table's statistics do not show why. The usual causes are a load that was rolled back, and deletes or updates before the statistics were last reset. ${REUSABLE}`,
  "working-space":
    "The table's rows are replaced so often that it has refilled its free space several times over. It would grow again after a rewrite. More frequent vacuuming would keep it smaller.",
} as const;
const PROBABLY_DROPPED =
  "The table has a dropped column, whose values stay in each row until the row is rewritten. A row sample cannot read them, but the table's statistics show no other cause.";
export type TableCauseKind = keyof typeof CAUSES;

function freeBytesOf({ bloatBytes, droppedBytes, deadBytes, tailBytes }: BloatParts): number {
  return Math.max(0, bloatBytes - droppedBytes - Math.max(deadBytes, tailBytes));
}

/** The largest part decides. Dead tuples at the end count as an empty tail, unless VACUUM may not remove them. */
export function mainCause(parts: BloatParts, isHeldBack: boolean): TableCauseKind {
  const { bloatBytes, deadBytes, droppedBytes, tailBytes, toastBytes, rowsUpdated, rowsDeleted } = parts;
  const largest = Math.max(deadBytes, droppedBytes, tailBytes, freeBytesOf(parts));
  if (droppedBytes === largest) return "dropped-column";
  const isMostlyTail = tailBytes === largest || tailBytes > bloatBytes / 2;
  if (isMostlyTail && !isHeldBack) return "empty-tail";
  if (isMostlyTail || deadBytes === largest) return "dead-tuples";
  if (!isExplained(parts) && parts.maybeDroppedBytes > bloatBytes / 2) return "dropped-column";
  if (toastBytes > bloatBytes / 2) return "toast";
  if (!isExplained(parts)) return "free-space";
  // Most updates stay on their page and leave nothing behind, so deletes that suffice come first.
  return rowsDeleted >= Math.min(rowsUpdated, parts.spareRows / 2) ? "deletes" : "updates";
}

export function describeCause(causeKind: TableCauseKind, parts: BloatParts, blockBytes: number): Cause {
  const amount = (bytes: number): string | false => bytes >= blockBytes && formatBytes(bytes);
  const isInToast = causeKind !== "toast" && parts.toastBytes > parts.bloatBytes / 2;
  const isInferred = causeKind === "dropped-column" && parts.droppedBytes === 0;
  return {
    causeKind,
    cause: `${isInferred ? PROBABLY_DROPPED : CAUSES[causeKind]}${isInToast ? " Most of the bloat is in the TOAST table, which holds large values." : ""}`,
    evidence: evidence({
      "Dead tuples": amount(parts.deadBytes),
      "Empty pages at the end": amount(parts.tailBytes),
      "Dropped columns": amount(parts.droppedBytes),
      "Free space in pages": !isInferred && amount(freeBytesOf(parts)),
      "Bloat in the TOAST table": amount(parts.toastBytes),
      "Rows deleted": parts.rowsDeleted > 0 && formatCount(parts.rowsDeleted),
      "Rows updated": parts.rowsUpdated > 0 && formatCount(parts.rowsUpdated),
    }),
  };
}
