import type { Listing } from "../../catalog/model/listing.ts";
import type { Link } from "../../platform/connections/link.ts";
import type { RunBudget } from "../../runs/budget.ts";
import type { Capabilities } from "../../sources/capabilities.ts";

/** One database of a run, with its session. */
export interface AdviceContext {
  session: Link;
  capabilities: Capabilities;
  runBudget: RunBudget;
  listing: Listing;
  /** Of the server. Null if it would not say. */
  startedAt: string | null;
  signal: AbortSignal;
  progress(doing: string): void;
}
