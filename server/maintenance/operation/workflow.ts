import type { AuditedAction } from "../../audit/model.ts";
import { describeError } from "../../platform/model/problem.ts";
import type { OperationEnding } from "../model/operation.ts";
import type { Intent } from "../model/server-state.ts";
import { tryCleanUp } from "./clean-up.ts";
import { sizeOnly } from "./measure.ts";
import { type Cleaned, endingOf, failure, type OperationResult, type OperationSink } from "./plan.ts";

// An operation from its start to its audit. The `rebuild` command and a worker differ only in their sinks.

function cleanUp(sink: OperationSink, intent: Intent): Promise<Cleaned> {
  return sink.cleanUp(async (terms) => {
    const step = sink.preview?.steps.find(({ quotedName }) => quotedName === intent.quotedName);
    if (step?.status === "running") step.status = "interrupted";
    try {
      const cleaned = await tryCleanUp(sink.intent ?? intent, await terms, sink);
      // A rebuild that was interrupted after its swap has taken effect all the same.
      if (step && cleaned.swapped) step.after ??= sizeOnly(cleaned.swapped.sizeBytes);
      return cleaned;
    } catch (error) {
      const summary = `Leafwatch could not look for leftovers of ${intent.quotedName}. ${describeError(error)}`;
      return { status: "pending", summary, statement: null, swapped: null };
    }
  });
}

/** A clean-up that was done at once needs no entry beside those of its statements. */
function auditEntriesOf({ ending, cleaned }: OperationResult): AuditedAction[] {
  const entries: Omit<AuditedAction, "subject" | "statement">[] = [];
  if (ending) entries.push({ action: "conclude", outcome: ending.status, detail: ending.reason });
  if (cleaned && (cleaned.status !== "done" || !ending))
    entries.push({ action: "clean-up", outcome: cleaned.status, detail: cleaned.summary });
  return entries.map((entry) => ({ subject: null, statement: null, ...entry }));
}

/** Does the work once, cleans up what it has left on the server, and records the result. The signal does not stop the clean-up. */
export async function runOperation(
  sink: OperationSink,
  signal: AbortSignal,
  work: () => Promise<OperationEnding>,
): Promise<OperationResult & { ending: OperationEnding }> {
  const ending = await work().catch((error: unknown) =>
    signal.aborted ? endingOf(signal) : failure(describeError(error)),
  );
  return { ending, cleaned: await finishOperation(sink, ending) };
}

/** Cleans up and records. Without an `ending`, it is a later try for an operation that has ended. */
export async function finishOperation(
  sink: OperationSink,
  ending: OperationEnding | null,
): Promise<Cleaned | null> {
  const result = { ending, cleaned: sink.intent && (await cleanUp(sink, sink.intent)) };
  await sink.concluded(result, auditEntriesOf(result));
  return result.cleaned;
}
