import type { Spent } from "../clusters/model.ts";
import { type ConnectionSource, withLink } from "../platform/connections/link.ts";
import type { Session } from "../platform/connections/session.ts";
import { OutOfTime, RunBudget, type SpendingPlan } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import type { Capabilities } from "../sources/capabilities.ts";
import type { Candidate } from "./model.ts";
import * as skips from "./skips.ts";
import { byDatabase, enterDatabase, type SurveySink, surveyServer } from "./survey.ts";

export interface VisitSink extends SurveySink {
  finished(candidate: Candidate, skip: Skip | null, cost: Spent): Promise<void>;
}

export interface VisitContext {
  session: Session;
  capabilities: Capabilities;
  runBudget: RunBudget;
}

interface Visitor {
  order?(candidates: Candidate[]): Promise<Candidate[]>;
  /** Resolves to why the index was left out, or to null. */
  visit(context: VisitContext, candidate: Candidate): Promise<Skip | null>;
}

function visitOrSkip(visitor: Visitor, context: VisitContext, candidate: Candidate): Promise<Skip | null> {
  return visitor
    .visit(context, candidate)
    .catch((error: unknown) =>
      error instanceof OutOfTime
        ? skips.postponed(context.runBudget.endsWithHours ? "hours" : "time")
        : skips.skipAfterFailure(context.session, candidate.index, error),
    );
}

/** Surveys a server, and then visits its indexes one at a time, within one budget. */
export function visitIndexes(
  source: ConnectionSource,
  plan: SpendingPlan,
  sink: VisitSink,
  signal: AbortSignal,
  visitor: Visitor,
): Promise<void> {
  return withLink(source, signal, async (link) => {
    const { candidates, blockBytes, capabilitiesOf } = await surveyServer(link, sink, signal);
    const atMs = link.reachedAtMs ?? Date.now();
    const runBudget = new RunBudget(plan.budget, { ...plan, atMs, blockBytes }, signal);
    for (const [database, group] of byDatabase((await visitor.order?.(candidates)) ?? candidates)) {
      const refusal = await enterDatabase(link, database);
      const context = { session: link, capabilities: capabilitiesOf(database), runBudget };
      for (const candidate of group) {
        const skip: Skip | null = refusal
          ? { kind: "error", reason: refusal }
          : await visitOrSkip(visitor, context, candidate);
        await sink.finished(candidate, skip, runBudget.takeCost());
      }
    }
  });
}
