import type { Listing } from "../../catalog/model/listing.ts";
import type { OwnScanLedger } from "../../catalog/own-scans.ts";
import type { Link } from "../../platform/connections/link.ts";
import type { RunBudget } from "../../runs/budget.ts";
import type { Capabilities } from "../../sources/capabilities.ts";

/** One database of a run, with its session. */
export interface AdviceContext {
  session: Link;
  capabilities: Capabilities;
  runBudget: RunBudget;
  listing: Listing;
  /** Where a stored run writes down the index scans that its planning made. */
  ledger?: { ownScans: OwnScanLedger; databaseOid: number };
  /** Of the server. Null if it would not say. */
  startedAt: string | null;
  signal: AbortSignal;
  progress(doing: string): void;
}
