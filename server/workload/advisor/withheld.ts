import { whyUnsafe } from "../../findings/rules/withheld.ts";
import { describeIndex } from "../../findings/rules/workload/missing-index.ts";
import type { DatabaseAdvice } from "../model.ts";

/** An index that cannot be built safely on this server becomes a note, so that no page, finding or script has its statement. */
export function withholdUnsafe(advice: DatabaseAdvice, versionNumber: number): DatabaseAdvice {
  const notes = [...(advice.notes ?? [])];
  const suggestions = advice.suggestions.filter((suggestion) => {
    const { schema, table, index, actions, statements } = suggestion;
    const sql = actions.flatMap(({ statement, undoStatement }) => [statement, undoStatement ?? ""]);
    const reason = whyUnsafe(sql, null, { conditions: { versionNumber } });
    if (reason === null) return true;
    notes.push({
      ...{
        schema,
        table,
        quotedTable: index.table.quotedName,
        queryIds: statements.map(({ queryId }) => queryId),
      },
      message: `An index ${describeIndex(suggestion)} would help. ${reason}`,
    });
    return false;
  });
  return { ...advice, suggestions, notes };
}
