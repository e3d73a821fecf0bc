import { accessMethodOf, BTREE_FILL_FACTOR_PERCENT } from "../../catalog/model/access-methods.ts";
import type { TableActivity } from "../../catalog/model/usage.ts";
import { findHoldback, type Holdback } from "./holdback.ts";
import { blindSpot, knownLimit, type RuleContext, type Subject, type Unchecked } from "./subject.ts";

// How many of a B-tree's entries belong to dead rows. Only the extension counts them. The table's dead-row
// counter outlasts a rebuild and misses a VACUUM that skipped the indexes, so it is weighed against the index.

const WIDE_ENTRY_BYTES = 500;
/** Counters that account for a smaller share of a table's rows than this were reset. */
const COUNTED_SHARE = 0.25;
const NOT_HELD_BACK: Holdback["kind"][] = ["autovacuum-off", "vacuum-due", "unknown"];

export const NO_COUNTERS: Unchecked = blindSpot(
  "The server's statistics are turned off, or Leafwatch's role may not read them. Turn track_counts on, and let the role call the pg_stat_get functions.",
);
const ON_STANDBY = knownLimit(
  "A standby does not count dead tuples. Watch the primary too, or use the leafwatch extension's dead tuple check.",
);
const RESET = blindSpot(
  "The table's statistics were reset, so the number of dead tuples is unknown. Run ANALYZE on the table.",
);

/** Shares of the index's entries. */
export interface DeadShare {
  least: number;
  most: number;
}

/** Dead rows that can have an entry: deleted, updated but not HOT, or inserted and rolled back. */
export function countedDeadTuples(activity: TableActivity): number {
  const { deadRows, rowsMoved, rowsDeleted, rowsInserted, liveRows } = activity;
  return Math.min(deadRows, rowsMoved + Math.max(rowsDeleted, rowsInserted - liveRows));
}

/** After a reset the counters start from nothing, while the catalog's count still holds. */
export function liveRowsOf({ liveRows, catalogRows, deadRows }: TableActivity): number {
  return Math.max(liveRows, (catalogRows ?? 0) - deadRows);
}

/** A scan's count comes first: the table's counters can be far off when VACUUM ran right after the writes. */
export function liveTuples(subject: Subject, activity: TableActivity): number {
  const { entryCount, deadEntryPercent } = subject.figures;
  const hasEveryRow = accessMethodOf(subject).hasLeaves && subject.structure.predicate === null;
  if (entryCount === null || deadEntryPercent === null || !hasEveryRow) return liveRowsOf(activity);
  return Math.round(entryCount * (1 - deadEntryPercent / 100));
}

/** Whether its entries can be compared with the table's rows. GIN has one for each key of a row. */
export function countsRows(subject: Subject): boolean {
  const { hasLeaves, hasEntryPerRow } = accessMethodOf(subject);
  return hasLeaves || hasEntryPerRow;
}

/** The file that pgstattuple's leaves would fill at the fill factor, dead entries and all. */
export function packedBytes(subject: Subject, { blockBytes }: RuleContext): number | null {
  const { leafPages, leafDensityPercent } = subject.figures;
  const fillPercent = subject.fillFactorPercent ?? BTREE_FILL_FACTOR_PERCENT;
  return leafPages === null ? null : (leafPages * blockBytes * (leafDensityPercent ?? 0)) / fillPercent;
}

/** A VACUUM that skips the indexes empties the counter, and leaves the index's own row count as it was. */
function mostDeadTuples(subject: Subject, activity: TableActivity): number {
  const { figures, structure } = subject;
  if (!countsRows(subject)) return countedDeadTuples(activity);
  const entries = figures.entryCount ?? activity.indexRows ?? 0;
  const skipped = activity.vacuumedAt && structure.predicate === null ? entries - liveRowsOf(activity) : 0;
  return Math.max(countedDeadTuples(activity), skipped);
}

/** What the index itself shows: more entries than live rows, or more bytes than they need. */
function surplusShare(subject: Subject, activity: TableActivity, context: RuleContext): DeadShare {
  const { entryCount, sizeBytes, rebuiltBytes, leastRebuiltBytes } = subject.figures;
  const beyondLiveRows = (entries: number): number => 1 - liveRowsOf(activity) / Math.max(entries, 1);
  if (!countsRows(subject))
    return { least: 1 - (rebuiltBytes ?? Infinity) / Math.max(sizeBytes ?? 0, 1), most: 1 };
  if (entryCount !== null) return { least: beyondLiveRows(entryCount), most: beyondLiveRows(entryCount) };

  const filledBytes = packedBytes(subject, context) ?? sizeBytes ?? 0;
  const beyondBytes = (neededBytes: number): number => 1 - neededBytes / Math.max(filledBytes, 1);
  const spare = beyondBytes(leastRebuiltBytes ?? 0);
  const { indexRows, indexPages } = activity;
  const growth = indexPages ? (sizeBytes ?? 0) / (indexPages * context.blockBytes) : 1;
  // An index that was counted while empty has seen every row come.
  const byGrowth = !indexRows && growth > 1 ? 1 : beyondLiveRows((indexRows ?? 0) * growth);
  const least = Math.max(
    beyondLiveRows(indexRows ?? 0),
    beyondBytes(rebuiltBytes ?? filledBytes),
    Math.min(byGrowth, spare),
  );
  // Where a rebuild may enlarge the index, posting lists can hold dead entries without any spare bytes showing.
  const isBounded = rebuiltBytes !== null && rebuiltBytes <= (sizeBytes ?? 0);
  return { least, most: isBounded ? Math.max(least, spare) : 1 };
}

export function deadShare(subject: Subject, context: RuleContext): DeadShare | Unchecked {
  const { figures, activity, structure } = subject;
  if (figures.deadEntryPercent !== null)
    return { least: figures.deadEntryPercent / 100, most: figures.deadEntryPercent / 100 };
  if (figures.entryCount === 0 || figures.leafPages === 0) return { least: 0, most: 0 };
  if (!activity) return context.conditions ? NO_COUNTERS : ON_STANDBY;
  const { liveRows, deadRows, catalogRows, vacuumedAt, indexRows } = activity;
  if (!vacuumedAt && liveRows + deadRows < COUNTED_SHARE * (catalogRows ?? 0)) return RESET;

  const dead = mostDeadTuples(subject, activity);
  if (dead <= 0) return { least: 0, most: 0 };
  // A partial index may hold all of the table's dead rows, or none.
  if (structure.predicate !== null)
    return { least: 0, most: Math.min(1, dead / Math.max(figures.entryCount ?? indexRows ?? 0, 1)) };
  const counted = dead / (dead + liveRowsOf(activity));
  const surplus = surplusShare(subject, activity, context);
  // Even a rebuild keeps the rows that an old snapshot can still see.
  const isHeldBack = !NOT_HELD_BACK.includes(findHoldback(subject, context).kind);
  const upToCounted = (share: number): number => Math.max(0, Math.min(counted, share));
  return { least: upToCounted(isHeldBack ? surplus.most : surplus.least), most: upToCounted(surplus.most) };
}

/** The bytes that a share of its entries take. A few dead rows can be most of what is left in a nearly empty file. */
export function deadBytes(subject: Subject, context: RuleContext, share: number): number {
  const { figures, activity } = subject;
  if (figures.deadRowBytes !== null) return figures.deadRowBytes;
  const byShare = share * Math.min(packedBytes(subject, context) ?? Infinity, figures.sizeBytes ?? 0);
  return Math.round(Math.min(byShare, activity ? WIDE_ENTRY_BYTES * mostDeadTuples(subject, activity) : 0));
}
