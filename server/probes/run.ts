import { accessMethodOf } from "../catalog/model/access-methods.ts";
import type { ConnectionSource } from "../platform/connections/link.ts";
import { formatBytes } from "../platform/format/quantities.ts";
import type { SpendingPlan } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import type { Candidate } from "../snapshots/model.ts";
import * as skips from "../snapshots/skips.ts";
import { type VisitContext, type VisitSink, visitIndexes } from "../snapshots/visit.ts";
import { chooseScanner } from "../sources/capabilities.ts";
import { CANNOT_PROBE, ONLY_BTREES, type RangeProbe } from "./model.ts";
import { fewestProbePages, probeIndex } from "./queries.ts";

export interface ProbePlan extends SpendingPlan {
  checksDeadRows: boolean;
}

export interface ProbeSink extends VisitSink {
  starting(candidate: Candidate): Promise<void>;
  probed(candidate: Candidate, probe: RangeProbe): Promise<void>;
}

/** Resolves to why the index was skipped, or to null once the sink has its probe. */
async function probeCandidate(
  { session, capabilities, runBudget }: VisitContext,
  candidate: Candidate,
  visitTable: boolean,
  sink: ProbeSink,
): Promise<Skip | null> {
  const { oid, name, isValid, isUnlogged } = candidate.index;
  const scanner = chooseScanner(capabilities);
  if (scanner?.source !== "exact") return { kind: "limit", reason: CANNOT_PROBE };
  if (!accessMethodOf(candidate.index).hasKeyOrder) return { kind: "limit", reason: ONLY_BTREES };
  if (!isValid) return skips.invalid(name);
  if (isUnlogged && capabilities.isStandby) return skips.UNLOGGED_ON_STANDBY;
  const neededPages = fewestProbePages(visitTable);
  if (runBudget.pagesPerRun < neededPages) {
    const [needed, limit] = [neededPages, runBudget.pagesPerRun].map((pages) =>
      formatBytes(pages * capabilities.blockBytes),
    );
    return {
      kind: "limit",
      reason: `A probe needs a budget of ${needed}, and a run may read ${limit}. Raise the server's budget to probe it.`,
    };
  }
  if (runBudget.pagesLeft < neededPages) return skips.postponed("pages");

  await sink.starting(candidate);
  const probe = await probeIndex(session, scanner.schema, oid, {
    visitTable,
    maxPages: runBudget.pagesLeft,
    pace: (...statement) => runBudget.read(...statement),
  });
  await sink.probed(candidate, probe);
  return null;
}

/** Probes each index that the sink asks for. It knows no store, so an operation can use it with a sink of its own. */
export function probeIndexes(
  source: ConnectionSource,
  plan: ProbePlan,
  sink: ProbeSink,
  signal: AbortSignal,
): Promise<void> {
  return visitIndexes(source, plan, sink, signal, {
    visit: (context, candidate) => probeCandidate(context, candidate, plan.checksDeadRows, sink),
  });
}
