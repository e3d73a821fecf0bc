import { formatSubject } from "../../findings/format.ts";
import type { Queries } from "../../platform/store/store.ts";
import { printableSql } from "../../platform/terminal/terminal.ts";
import type { Regression } from "../../workload/proof/prove.ts";
import type { AlertEvent } from "../model/alert.ts";
import { raiseAlerts } from "../raise.ts";

/** The undo of a partitioned index can have thousands of statements. */
const LONGEST_UNDO = 1000;

function describeUndo({ change, undoStatement }: Regression): string {
  if (change === "rebuilt") return "A rebuild has no undo. Run ANALYZE on the table, and compare the plans.";
  if (undoStatement === null)
    return "Leafwatch does not have the index's whole definition, so it gives no undo.";
  return undoStatement.length > LONGEST_UNDO
    ? "The index's page has the statements that undo the change."
    : `To undo the change, run${undoStatement.includes(";\n") ? " these one by one" : ""}: ${printableSql(undoStatement).join(" ")}`;
}

/** The undo goes in the summary, which each index keeps when several are grouped into one alert. */
function eventOf(regression: Regression): AlertEvent {
  const { indexId, database, schema, name, change } = regression;
  const summary = `${regression.summary} ${describeUndo(regression)}`;
  return {
    kind: "statements-regressed",
    severity: "warning",
    isResolved: false,
    title: `Statements cost more since ${formatSubject(regression)} in ${database} was ${change}`,
    detail: null,
    path: `/indexes/${indexId}/statements`,
    subject: { indexId, database, schema, name, findingId: null, operationId: null, summary },
  };
}

export function alertRegressions(tx: Queries, serverId: number, regressions: Regression[]): Promise<void> {
  return raiseAlerts(tx, serverId, regressions.map(eventOf));
}
