import { groupBy } from "../../platform/model/grouping.ts";
import type { Candidate } from "../candidates/model.ts";
import type { PlannedStatement } from "../planning/model.ts";
import type { StatementModel } from "./cost/statement.ts";
import type { HypoPg } from "./hypopg.ts";
import { helpedBy, type Selection } from "./selection.ts";

/**
 * What the server's planner made of a hypothetical copy. HypoPG sees only generic plans, which know nothing of
 * ranges, limits or skew, so `unused` leaves the question open. `refuted` is where none of those plays a part.
 */
export type Confirmation = "used" | "unused" | "refuted";

/** For each index, those that it helps most. */
const MOST_STATEMENTS = 5;

/** Leaves out what HypoPG cannot tell, such as a GIN index. */
export async function confirmChosen(
  hypoPg: HypoPg,
  selection: Selection,
  planned: Map<StatementModel, PlannedStatement>,
): Promise<Map<Candidate, Confirmation>> {
  const confirmations = new Map<Candidate, Confirmation>();
  const btrees = selection.candidates.filter(({ accessMethod }) => accessMethod !== "gin");
  const byTable = groupBy(btrees, ({ table }) => table);
  for (const candidate of btrees) {
    const helped = helpedBy(selection.effectOfChosen(candidate)).map(({ model }) => model);
    const models = helped
      .toSorted((a, b) => b.statement.totalMs - a.statement.totalMs)
      .slice(0, MOST_STATEMENTS);
    const beside = [...new Set(models.flatMap(({ tables }) => tables))].flatMap(
      (one) => byTable.get(one) ?? [],
    );
    const statements = models.flatMap((model) => planned.get(model) ?? []);
    const definitions = beside.map(({ table, clauses }) => `CREATE INDEX ON ${table.quotedName} ${clauses}`);
    const place = beside.indexOf(candidate);
    const plans = await hypoPg.plan(statements, definitions);
    if (plans.some((one) => one?.used.includes(place))) confirmations.set(candidate, "used");
    else if (plans.length > 0 && plans.every((one) => one && !one.refused.includes(place))) {
      // An index that it would replace is still there, and HypoPG takes a new one to be larger than it is.
      const isFair = candidate.replaces.length === 0 && helped.every((model) => model.isLikeGenericPlan);
      confirmations.set(candidate, isFair ? "refuted" : "unused");
    }
  }
  return confirmations;
}
