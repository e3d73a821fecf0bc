import { MANY_UPDATES, type UpdatedColumns } from "../../catalog/model/hot-updates.ts";
import type { UnscannedIndex, UnscannedIndexes } from "../../catalog/model/table-counts.ts";
import { readCounterWindows, readRecentUpdates } from "../../catalog/store/table-counts.ts";
import type { TableState } from "../../catalog/store/table-states.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import type { Queries } from "../../platform/store/store.ts";
import { type DatabaseUnscanned, MOST_UNSCANNED } from "../model.ts";
import type { Counted, CountedTable } from "../rules/subject.ts";

// What the rules need of the counters from the store, and the list of indexes without scans that they give.

function nonHotCount({ counters }: TableState): number {
  return counters ? counters.rowsUpdated - (counters.hotUpdateCount ?? counters.rowsUpdated) : 0;
}

/** By the table's name: what the statements of the last week set, and in how many rows. */
async function readUpdatedColumns(
  db: Queries,
  databaseId: number,
): Promise<Map<string, (UpdatedColumns & { rowCount: number })[]>> {
  const rows = await db.$queryRaw<{ updates: UpdatedColumns[]; rowCount: number }[]>`
    SELECT updates, (SELECT coalesce(sum(rows), 0) FROM statement_days
      WHERE statement_id = s.id AND day > now() - interval '8 days') AS "rowCount"
    FROM statements s WHERE database_id = ${databaseId} AND updates::text <> '[]'`;
  const all = rows.flatMap(({ updates, rowCount }) => updates.map((update) => ({ ...update, rowCount })));
  return groupBy(all, ({ name }) => name);
}

/** Null until a node has given its counters. History is read only for tables with many updates that were not HOT. */
export async function readCounted(
  db: Queries,
  databaseId: number,
  { serverIds, writerId }: { serverIds: number[]; writerId: number | null },
  states: TableState[],
): Promise<Counted | null> {
  const nodes = (await readCounterWindows(db, databaseId)).filter(({ serverId }) =>
    serverIds.includes(serverId),
  );
  const [youngest] = nodes.toSorted((a, b) => (b.window.since ?? "").localeCompare(a.window.since ?? ""));
  if (!youngest) return null;
  const writer = nodes.find(({ serverId }) => serverId === writerId) ?? youngest;
  const busy = [...groupBy(states, ({ oid, parentOid }) => parentOid ?? oid).values()]
    .filter((tree) => tree.reduce((sum, table) => sum + nonHotCount(table), 0) >= MANY_UPDATES / 2)
    .flat();
  const recent = await readRecentUpdates(
    db,
    busy.map(({ id }) => id),
    writer,
  );
  const tables = new Map<number, CountedTable>(states.map((table) => [table.oid, table]));
  const byName = busy.length > 0 ? await readUpdatedColumns(db, databaseId) : undefined;
  for (const table of busy) {
    const updatedColumns = byName
      ?.get(table.name)
      ?.filter(({ schema }) => schema === null || schema === table.schema);
    const updates = recent.get(table.id);
    const isCounted = typeof table.counters?.newPageUpdateCount === "number";
    const recentUpdates = updates && {
      ...updates,
      newPageUpdateCount: isCounted ? updates.newPageUpdateCount : null,
    };
    tables.set(table.oid, { ...table, recentUpdates, updatedColumns });
  }
  return { tables, writes: writer.window, scans: youngest.window };
}

export async function saveUnscanned(
  tx: Queries,
  databaseId: number,
  all: UnscannedIndexes<UnscannedIndex & { subject: { id: number } }> | null,
): Promise<void> {
  const list = all && {
    ...all,
    indexes: all.indexes.slice(0, MOST_UNSCANNED).map(({ subject: { id }, ...index }) => ({ id, ...index })),
    count: all.indexes.length,
    sizeBytes: all.indexes.reduce((sum, { sizeBytes }) => sum + (sizeBytes ?? 0), 0),
  };
  await tx.$executeRaw`INSERT INTO unscanned_indexes (database_id, list) VALUES (${databaseId}, ${JSON.stringify(list)})
    ON CONFLICT (database_id) DO UPDATE SET list = excluded.list`;
}

/** Of the cluster's watched databases, as of their last diagnosis. */
export async function readUnscanned(db: Queries, clusterId: number): Promise<DatabaseUnscanned[]> {
  const rows = await db.$queryRaw<{ database: string; list: string }[]>`
    SELECT d.name AS database, list FROM databases d JOIN unscanned_indexes ON database_id = d.id
    WHERE d.cluster_id = ${clusterId} AND d.is_watched AND d.dropped_at IS NULL AND list <> 'null' ORDER BY d.name`;
  return rows.map(({ database, list }) => ({ database, ...JSON.parse(list) }));
}
