import type { Spent } from "../clusters/model.ts";
import { type ConnectionSource, withLink } from "../platform/connections/link.ts";
import type { Session } from "../platform/connections/session.ts";
import { Allowance, OutOfTime, type SpendingPlan } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import type { Capabilities } from "../sources/capabilities.ts";
import type { Candidate } from "./model.ts";
import * as skips from "./skips.ts";
import { byDatabase, enterDatabase, type SurveySink, surveyServer } from "./survey.ts";

export interface TurnSink extends SurveySink {
  finished(candidate: Candidate, skip: Skip | null, cost: Spent): Promise<void>;
}

export interface Turn {
  session: Session;
  capabilities: Capabilities;
  allowance: Allowance;
}

interface Errand {
  order?(candidates: Candidate[]): Promise<Candidate[]>;
  /** Resolves to why the index was left out, or to null. */
  visit(turn: Turn, candidate: Candidate): Promise<Skip | null>;
}

function visitOrSkip(errand: Errand, turn: Turn, candidate: Candidate): Promise<Skip | null> {
  return errand
    .visit(turn, candidate)
    .catch((error: unknown) =>
      error instanceof OutOfTime
        ? skips.postponed(turn.allowance.endsWithHours ? "hours" : "time")
        : skips.skipAfterFailure(turn.session, candidate.index, error),
    );
}

/** Surveys a server, and then visits its indexes one at a time, within one budget. */
export function inTurn(
  source: ConnectionSource,
  plan: SpendingPlan,
  sink: TurnSink,
  signal: AbortSignal,
  errand: Errand,
): Promise<void> {
  return withLink(source, signal, async (link) => {
    const { candidates, blockBytes, capabilitiesOf } = await surveyServer(link, sink, signal);
    const atMs = link.reachedAtMs ?? Date.now();
    const allowance = new Allowance(plan.budget, { ...plan, atMs, blockBytes }, signal);
    for (const [database, group] of byDatabase((await errand.order?.(candidates)) ?? candidates)) {
      const refusal = await enterDatabase(link, database);
      const turn = { session: link, capabilities: capabilitiesOf(database), allowance };
      for (const candidate of group) {
        const skip: Skip | null = refusal
          ? { kind: "error", reason: refusal }
          : await visitOrSkip(errand, turn, candidate);
        await sink.finished(candidate, skip, allowance.takeCost());
      }
    }
  });
}
