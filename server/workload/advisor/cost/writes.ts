import { sumOf } from "../../../platform/model/sums.ts";
import type { IndexShape, TableFacts } from "../../facts/model.ts";
import { clamp } from "./effort.ts";
import { levelsOf } from "./scans.ts";

// What a table's indexes add to its writes.

/** Over the workload's window. */
export interface Writes {
  insertedRows: number;
  /** By the columns that each statement sets. Null if they are not known. */
  updates: { columns: string[] | null; rows: number }[];
}

export interface WriteLoad {
  /** Rows that get an entry in each index: those inserted, and those whose update is not HOT. */
  indexedRows: number;
  updates: number;
  hotUpdates: number;
  /** Some HOT updates set columns that are not known. */
  hasUnseenUpdates: boolean;
  /** In visits to a page. */
  pages: number;
}

/** A page that is changed is also logged, written out and later vacuumed, so a write weighs more than a read. */
const WRITE_WEIGHT = 2;
/** A row has several keys in a GIN index. They go to the pending list, and from there into the tree. */
const GIN_ENTRY_PAGES = 8;
/** An update that is not HOT leaves a dead tuple that only VACUUM can remove. */
const DEAD_TUPLE_PAGES = 2;
/** Of the updates that change no indexed column, where the counters do not say. */
const USUAL_HOT_SHARE = 0.9;

function columnsOf({ keys, included, predicate }: IndexShape): string[] {
  return [...keys.map(({ value }) => value), ...included, predicate].flatMap((part) => part?.columns ?? []);
}

function blocksHot(indexes: readonly IndexShape[], columns: string[] | null): boolean {
  return indexes.some(
    (index) => index.accessMethod !== "brin" && columnsOf(index).some((one) => columns?.includes(one)),
  );
}

function entryPagesOf(index: IndexShape): number {
  if (index.accessMethod === "brin") return 0;
  return index.accessMethod === "gin" ? GIN_ENTRY_PAGES : levelsOf(index);
}

/** With these indexes in place of the table's own. */
export function writeLoad(table: TableFacts, writes: Writes, indexes: readonly IndexShape[]): WriteLoad {
  const updates = sumOf(writes.updates, ({ rows }) => rows);
  const eligible = sumOf(writes.updates, ({ columns, rows }) =>
    blocksHot(table.indexes, columns) ? 0 : rows,
  );
  const { rowsUpdated = 0, rowsHotUpdated = 0 } = table.writes ?? {};
  const hotNow = rowsUpdated > 0 ? (updates * rowsHotUpdated) / rowsUpdated : eligible * USUAL_HOT_SHARE;
  const hotUpdates = sumOf(writes.updates, ({ columns, rows }) => {
    const added = indexes.filter((index) => !table.indexes.some((own) => own === index));
    if (!blocksHot(table.indexes, columns))
      return blocksHot(added, columns) ? 0 : rows * clamp(hotNow / Math.max(1, eligible), 0, 1);
    // A statement that sets an indexed column to the value that it has is HOT all the same.
    const isUnchanged = (column: string): boolean => blocksHot(table.indexes, [column]);
    const changed = columns?.filter((column) => !isUnchanged(column)) ?? [];
    return blocksHot(added, changed)
      ? 0
      : rows * clamp((hotNow - eligible) / Math.max(1, updates - eligible), 0, 1);
  });
  const indexedRows = writes.insertedRows + updates - hotUpdates;
  const pages = indexedRows * sumOf(indexes, entryPagesOf) + (updates - hotUpdates) * DEAD_TUPLE_PAGES;
  const hasUnseenUpdates = hotUpdates >= 1 && writes.updates.some(({ columns }) => columns === null);
  return { indexedRows, updates, hotUpdates, hasUnseenUpdates, pages: WRITE_WEIGHT * pages };
}
