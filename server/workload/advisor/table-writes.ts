import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import { type DatabaseFacts, relationKey, type TableFacts } from "../facts/model.ts";
import type { Statement } from "../model.ts";
import type { Write } from "../planning/model.ts";
import type { Writes } from "./cost/writes.ts";
import { recurringShare } from "./worth.ts";

// How much each table is written over the workload's window.

export interface Spans {
  /** Of the statements' counters, and of the tables'. Null if unknown. */
  windowMs: number | null;
  countersMs: number | null;
}

/** Counters younger than this may be mostly of the load that first filled their table. */
const SETTLED_MS = 7 * DAY_MS;

/** A table's counters and the statements' never quite agree. */
const COUNTER_TOLERANCE = 1.25;

function changedColumns({ sideEffects }: TableFacts, set: string[]): string[] {
  const changed = new Set(set);
  // A Set's loop also visits what is added during it.
  for (const name of changed)
    for (const { source, column } of sideEffects) if (source === null || source === name) changed.add(column);
  return [...changed];
}

/**
 * The statements cover the same window as the savings do, and name the columns that they set. COPY, triggers and
 * functions write without a statement to show for it, so what the table's own counters have beyond them is added.
 */
export function readTableWrites(
  statements: { statement: Statement; writes: Write[] }[],
  facts: DatabaseFacts,
  { windowMs, countersMs }: Spans,
): Map<TableFacts, Writes> {
  const seen = statements.flatMap(({ statement: { rows, calls }, writes }) =>
    writes.map(({ table: { schema, name, oid }, kind, columns }) => {
      // An upsert does not say how many of its rows were new.
      const ways = writes.filter(({ table }) => table.oid === oid).length;
      const table = facts.byRelation.get(relationKey(schema, name));
      return { table, kind, columns, mostRows: rows, rows: (rows * recurringShare(calls)) / ways };
    }),
  );
  const byTable = groupBy(seen, ({ table }) => table);
  const unseenRows = (table: TableFacts, shown: typeof seen, counter = 0): number => {
    if (windowMs === null || countersMs === null) return 0;
    const loadedRows = countersMs < SETTLED_MS ? table.rows : 0;
    const inWindow = (counter - loadedRows) * Math.min(1, windowMs / Math.max(1, countersMs));
    return Math.max(0, inWindow - COUNTER_TOLERANCE * sumOf(shown, ({ mostRows }) => mostRows));
  };
  return new Map(
    facts.tables.map((table): [TableFacts, Writes] => {
      const ofKind = (wanted: Write["kind"]) =>
        byTable.get(table)?.filter(({ kind }) => kind === wanted) ?? [];
      const [inserts, updates] = [ofKind("insert"), ofKind("update")];
      const insertedRows =
        sumOf(inserts, ({ rows }) => rows) + unseenRows(table, inserts, table.writes?.rowsInserted);
      const named = updates.map(({ columns, rows }) => ({ columns: changedColumns(table, columns), rows }));
      const rows = unseenRows(table, updates, table.writes?.rowsUpdated);
      return [table, { insertedRows, updates: rows > 0 ? [...named, { columns: null, rows }] : named }];
    }),
  );
}
