import type { Listing } from "../../catalog/model/listing.ts";
import type { Link } from "../../platform/connections/link.ts";
import type { RunBudget } from "../../runs/budget.ts";
import type { Capabilities } from "../../sources/capabilities.ts";
import type { DatabaseAdvice, Workload } from "../model.ts";

export interface AdviceContext {
  session: Link;
  capabilities: Capabilities;
  runBudget: RunBudget;
  listing: Listing;
  signal: AbortSignal;
  progress(doing: string): void;
}

export async function adviseDatabase(
  _context: AdviceContext,
  { statements }: Workload,
  _roomBytes: number,
): Promise<DatabaseAdvice> {
  const reason = "It was not reached.";
  const unplanned = statements.map(({ queryId, calls, totalMs }) => ({
    ...{ queryId, calls, totalMs, reason },
    reasonKind: "budget",
  }));
  return { suggestions: [], unplanned, served: [] };
}
