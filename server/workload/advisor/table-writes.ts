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

/** The statements cover the same window as the savings do, and name the columns that they set. */
function writesOfStatements(
  statements: { statement: Statement; writes: Write[] }[],
  { byRelation }: DatabaseFacts,
): Map<TableFacts, Writes> {
  const byTable = new Map<TableFacts, Writes>();
  for (const { statement, writes } of statements)
    for (const { table: named, kind, columns } of writes) {
      const table = byRelation.get(relationKey(named.schema, named.name));
      if (!table || kind === "delete") continue;
      const own = byTable.get(table) ?? { insertedRows: 0, updates: [] };
      byTable.set(table, own);
      // An upsert does not say how many of its rows were new.
      const ways = writes.filter((write) => write.table.oid === named.oid).length;
      const rows = (statement.rows * recurringShare(statement.calls)) / ways;
      if (kind === "insert") own.insertedRows += rows;
      else own.updates.push({ columns, rows });
    }
  return byTable;
}

/** COPY, triggers and functions write without a statement to show for it. The table's own counters stand in. */
export function readTableWrites(
  statements: { statement: Statement; writes: Write[] }[],
  facts: DatabaseFacts,
  { windowMs, countersMs }: Spans,
): Map<TableFacts, Writes> {
  const byTable = writesOfStatements(statements, facts);
  if (windowMs === null || countersMs === null) return byTable;
  for (const table of facts.tables) {
    const loadedRows = countersMs < SETTLED_MS ? table.rows : 0;
    const inWindow = (count = 0): number =>
      Math.max(0, count - loadedRows) * Math.min(1, windowMs / Math.max(1, countersMs));
    const { insertedRows = 0, updates = [] } = byTable.get(table) ?? {};
    byTable.set(table, {
      insertedRows: insertedRows || inWindow(table.writes?.rowsInserted),
      updates: updates.length > 0 ? updates : [{ columns: null, rows: inWindow(table.writes?.rowsUpdated) }],
    });
  }
  return byTable;
}
