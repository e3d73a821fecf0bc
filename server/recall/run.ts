import type { Recall } from "../catalog/model/recall.ts";
import type { OwnScanLedger } from "../catalog/own-scans.ts";
import type { ConnectionSource } from "../platform/connections/link.ts";
import type { SpendingPlan } from "../runs/budget.ts";
import type { Candidate } from "../snapshots/model.ts";
import { type VisitSink, visitIndexes } from "../snapshots/visit.ts";
import { isSkip, measureRecall } from "../sources/recall/measure.ts";

export interface RecallSink extends VisitSink {
  /** The indexes that this run is to measure, in order. */
  choose(candidates: Candidate[]): Promise<Candidate[]>;
  applicationSettingOf(candidate: Candidate): Promise<number | null>;
  progressed(candidate: Candidate, fraction: number): Promise<void>;
  recalled(candidate: Candidate, recall: Recall): Promise<void>;
  ownScans?: OwnScanLedger;
}

/** Measures the recall of each index that the sink chooses, within one budget. */
export function measureRecalls(
  source: ConnectionSource,
  plan: SpendingPlan,
  sink: RecallSink,
  signal: AbortSignal,
): Promise<void> {
  const { ownScans } = sink;
  return visitIndexes(source, plan, sink, signal, {
    order: (candidates) => sink.choose(candidates),
    async visit(context, candidate) {
      const result = await measureRecall(context, candidate.index, {
        applicationSetting: await sink.applicationSettingOf(candidate),
        ledger: ownScans && { ownScans, databaseOid: candidate.database.oid },
        progressed: (fraction) => sink.progressed(candidate, fraction),
      });
      if (isSkip(result)) return result;
      await sink.recalled(candidate, result);
      return null;
    },
  });
}
