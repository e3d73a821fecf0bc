import type { CatalogDatabase, Listing } from "../../catalog/model/listing.ts";
import type { OwnScanLedger } from "../../catalog/own-scans.ts";
import type { Spent } from "../../clusters/model.ts";
import { type ConnectionSource, withLink } from "../../platform/connections/link.ts";
import { isStatementError } from "../../platform/connections/session.ts";
import { RunBudget, type SpendingPlan } from "../../runs/budget.ts";
import { enterDatabase, type SurveySink, surveyServer } from "../../snapshots/survey.ts";
import type { DatabaseAdvice, Workload } from "../model.ts";
import { adviseDatabase } from "./advise-database.ts";
import type { AdviceContext } from "./context.ts";
import { withholdUnsafe } from "./withheld.ts";

export interface AdviceSink extends SurveySink {
  /** The statements of a listed database, whose session is open. Null leaves it out. */
  workloadOf(context: AdviceContext): Promise<Workload | null>;
  /** What is being done now, for a line of progress. */
  progress?(doing: string): void;
  ownScans?: OwnScanLedger;
  advised(database: CatalogDatabase, workload: Workload, advice: DatabaseAdvice, cost: Spent): Promise<void>;
}

export interface AdvicePlan extends SpendingPlan {
  /** The most that the suggestions of all databases may add together. Null for no limit. */
  storageBudgetBytes: number | null;
}

/** Advises on each database that the sink chooses, within one budget. It executes no statement and builds nothing. */
export function adviseServer(
  source: ConnectionSource,
  plan: AdvicePlan,
  sink: AdviceSink,
  signal: AbortSignal,
): Promise<void> {
  return withLink(source, signal, async (link) => {
    const listings: Listing[] = [];
    let startedAt: string | null = null;
    const surveySink: SurveySink = {
      unreachable: (report) => sink.unreachable(report),
      reached(report, node, databases) {
        startedAt = node.startedAt;
        return sink.reached(report, node, databases);
      },
      refused: (database, reason) => sink.refused(database, reason),
      listed(listing) {
        listings.push(listing);
        return sink.listed(listing);
      },
    };
    const { blockBytes, capabilitiesOf } = await surveyServer(link, surveySink, signal);
    const atMs = link.reachedAtMs ?? Date.now();
    const runBudget = new RunBudget(plan.budget, { ...plan, atMs, blockBytes }, signal);
    const progress = (doing: string): void => sink.progress?.(doing);
    let roomBytes = plan.storageBudgetBytes ?? Number.POSITIVE_INFINITY;
    for (const listing of listings) {
      const { database } = listing;
      const refusal = await enterDatabase(link, database);
      if (refusal) {
        await sink.refused(database, refusal);
        continue;
      }
      const capabilities = capabilitiesOf(database);
      const ledger = sink.ownScans && { ownScans: sink.ownScans, databaseOid: database.oid };
      const context = {
        session: link,
        capabilities,
        runBudget,
        listing,
        ledger,
        startedAt,
        signal,
        progress,
      };
      try {
        const workload = await sink.workloadOf(context);
        if (!workload) continue;
        const advice = withholdUnsafe(
          await adviseDatabase(context, workload, roomBytes),
          capabilities.versionNumber,
        );
        for (const { sizeBytes } of advice.suggestions) roomBytes -= sizeBytes ?? 0;
        await sink.advised(database, workload, advice, runBudget.takeCost());
      } catch (error) {
        if (!isStatementError(error)) throw error;
        await sink.refused(database, `Its catalog could not be read: ${error.message} (${error.code}).`);
      }
    }
  });
}
