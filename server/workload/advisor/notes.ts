import { formatBytes } from "../../platform/format/quantities.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/statistics.ts";
import type { Candidate } from "../candidates/model.ts";
import type { TableFacts } from "../facts/model.ts";
import type { AdviceNote } from "../model.ts";
import type { StatementModel } from "./cost/statement.ts";
import { helpedBy, type Selection } from "./selection.ts";
import { isWorthALook } from "./worth.ts";

// What stands between a costly statement and an index, where only the user can change it.

function noteOn(
  { schema, name, quotedName }: TableFacts,
  message: string,
  models: StatementModel[],
): AdviceNote {
  const queryIds = [...new Set(models.map(({ statement }) => statement.queryId))];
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
