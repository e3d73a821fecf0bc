import { formatBytes } from "../../platform/format/quantities.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/model/sums.ts";
import type { Candidate } from "../candidates/model.ts";
import type { TableFacts } from "../facts/model.ts";
import { type AdviceNote, blocksOf } from "../model.ts";
import type { PlannedStatement } from "../planning/model.ts";
import type { StatementModel } from "./cost/statement.ts";
import { helpedBy, type Selection } from "./selection.ts";
import { isWorthALook } from "./worth.ts";

// What stands between a costly statement and an index, where only the user can change it.

/** Of the workload's pages. Less than this is not worth a change of the server's settings. */
const LEAST_NESTED_SHARE = 0.05;
const TRACK_ALL = "The advisor sees those only with pg_stat_statements.track = all.";

function noteOn(table: TableFacts | null, message: string, models: StatementModel[]): AdviceNote {
  const queryIds = [...new Set(models.map(({ statement }) => statement.queryId))];
  const { schema = null, name = null, quotedName = null } = table ?? {};
  return { schema, table: name, quotedTable: quotedName, message, queryIds };
}

export function noteIncomplete(candidate: Candidate, selection: Selection): AdviceNote {
  const { table, clauses, sizeBytes, toComplete } = candidate;
  const models = helpedBy(selection.effectOfChosen(candidate)).map(({ model }) => model);
  const message = `An index ${clauses}, of about ${formatBytes(sizeBytes)}, may help. ${toComplete.join(" ")}`;
  return noteOn(table, message, models);
}

/** For statements that would still read most of a table once the advice is followed. */
export function noteHindrances(models: StatementModel[], selection: Selection): AdviceNote[] {
  const found = models.flatMap((model) =>
    model.accesses.flatMap(({ table, hindrances }) => {
      const { refusal } = table;
      if (refusal?.isExpected) return [];
      const fix = refusal?.fix ? ` Run: ${refusal.fix}` : "";
      const messages = refusal ? [`No index was considered. ${refusal.reason}${fix}`] : hindrances;
      const isScanning =
        messages.length > 0 && selection.predict(model).pages >= Math.max(table.pages, model.pages) / 2;
      return isScanning ? messages.map((message) => ({ table, message, model })) : [];
    }),
  );
  return [...groupBy(found, ({ table, message }) => `${table.oid} ${message}`).values()].flatMap((same) => {
    const [first] = same;
    const calls = sumOf(same, ({ model }) => model.statement.calls);
    const models = same.map(({ model }) => model);
    return first && isWorthALook(first.table, calls) ? noteOn(first.table, first.message, models) : [];
  });
}

/** For statements whose pages are read by others, which pg_stat_statements does not show by default. */
export function noteNested(planned: Map<StatementModel, PlannedStatement>): AdviceNote[] {
  const allPages = sumOf([...planned.keys()], ({ statement }) => blocksOf(statement));
  const found = [...planned].filter(([{ statement, accesses, measured, pages }, { writes }]) => {
    const { calls, rows } = statement;
    const hiddenPages = measured.pages - pages;
    if (writes.length === 0) return accesses.length === 0 && isWorthALook({ pages: hiddenPages }, calls);
    // With any other index, the counters may be from before it was built.
    const isByKey = accesses.length === 1 && accesses[0]?.usedIndexes.every(({ isUnique }) => isUnique);
    const isDelete = rows > 0 && writes.every(({ kind }) => kind === "delete");
    return isByKey && isDelete && isWorthALook({ pages: (hiddenPages * calls) / rows }, calls);
  });
  const byTable = groupBy(
    found.map(([model]) => model),
    ({ tables }) => tables[0] ?? null,
  );
  return [...byTable].flatMap(([table, models]) => {
    if (sumOf(models, ({ statement }) => blocksOf(statement)) < LEAST_NESTED_SHARE * allPages) return [];
    const cause = table
      ? "Deletes from it read many pages for each row, as when a trigger or an unindexed foreign key runs statements of its own."
      : "They read many pages, by statements inside the functions.";
    return noteOn(table, `${cause} ${TRACK_ALL}`, models);
  });
}
