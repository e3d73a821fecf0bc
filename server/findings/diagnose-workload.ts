import { groupBy } from "../platform/model/grouping.ts";
import type { Queries } from "../platform/store/store.ts";
import {
  type CheckResults,
  isRaised,
  knownLimit,
  type Subject,
  type TableSubject,
  withdrawn,
} from "./rules/subject.ts";
import { covers } from "./rules/workload/covers.ts";
import { missingIndex, yieldKeyIndexes } from "./rules/workload/missing-index.ts";
import { advisesDrop, nameServedStatements } from "./rules/workload/served.ts";
import { areStatementsRead, closeSuggestion, readSuggestions, readUses } from "./store/workload.ts";

const TURNED_OFF = withdrawn(knownLimit("The reading of pg_stat_statements has been turned off."));

type Stored<One> = One & { id: number };

/** Adds what the advisor has stored to a database's results, and closes each suggestion that has been followed. */
export async function diagnoseWorkload<Index extends Stored<Subject>, Table extends Stored<TableSubject>>(
  tx: Queries,
  { clusterId, databaseId, listedAt }: { clusterId: number; databaseId: number; listedAt: Date },
  results: Map<Index, CheckResults>,
  [tables, tableResults]: [Table[], Map<Table, CheckResults>],
): Promise<void> {
  const give = (table: Table, result: CheckResults["missing-index"]): void =>
    void tableResults.set(table, { ...tableResults.get(table), "missing-index": result });
  if (!(await areStatementsRead(tx, clusterId))) {
    for (const table of tables) if (table.open["missing-index"]) give(table, TURNED_OFF);
    return;
  }
  const indexes = [...results.keys()];
  const byTableOid = groupBy(indexes, ({ structure }) => structure.tableOid);
  const tablesById = new Map(tables.map((table) => [table.id, table]));
  for (const [tableId, suggestions] of groupBy(await readSuggestions(tx, databaseId), (one) => one.tableId)) {
    const table = tablesById.get(tableId);
    const open = [];
    for (const suggestion of suggestions) {
      // An earlier listing may hold an index that the advisor has since found gone.
      const isListedSince = listedAt.getTime() > Date.parse(suggestion.suggestedAt);
      const index = isListedSince
        ? byTableOid.get(suggestion.tableOid)?.find((one) => covers(one, suggestion))
        : undefined;
      const isTableGone =
        table?.oid !== suggestion.tableOid || table.quotedName !== suggestion.index.table.quotedName;
      if (index || (isListedSince && isTableGone))
        await closeSuggestion(tx, suggestion.id, index?.id ?? null);
      else open.push(suggestion);
    }
    const [first, ...others] = open;
    if (!table || !first) continue;
    give(table, missingIndex(table, [first, ...others]));
    const ofKeys = tableResults.get(table)?.["unindexed-foreign-key"];
    if (isRaised(ofKeys)) yieldKeyIndexes(ofKeys, table, open);
  }

  const going = indexes.filter((index) => advisesDrop(results.get(index)));
  if (going.length === 0) return;
  const byId = new Map<number | null, Index>(indexes.map((index) => [index.id, index]));
  const uses = groupBy(
    await readUses(
      tx,
      going.map(({ id }) => id),
    ),
    ({ indexId }) => indexId,
  );
  for (const index of going) {
    const served = uses
      .get(index.id)
      ?.map(({ queryId, fallbackId }) => ({ queryId, fallback: byId.get(fallbackId) }));
    if (served) nameServedStatements(index, served, results);
  }
}
