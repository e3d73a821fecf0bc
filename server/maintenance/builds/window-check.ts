import { buildTraitsOf } from "../../catalog/model/access-methods.ts";
import type { OperationKind } from "../../findings/model.ts";
import { formatDuration } from "../../platform/format/quantities.ts";
import { type StepCost, totalOf } from "../checks/cost.ts";
import { failed, passed, warned } from "../checks/results.ts";
import type { SafetyCheck } from "../model/operation.ts";

/** 1 MB of work a second, which is far below what a server in working order does. */
const SLOWEST_BYTES_PER_MS = 1000;
/** A graph's cost also depends on its vectors' values, so its work is no bound for a short time. */
const LEAST_GRAPH_MS = 15 * 60_000;

export interface WindowTerms {
  kind: OperationKind;
  accessMethod: string;
  leftMs: number;
  /** The whole length of a policy's window. Null if a user asked, who can read a warning. */
  policyWindowMs: number | null;
}

function unknownDurationCheck(left: string, { workBytes }: StepCost, terms: WindowTerms): SafetyCheck {
  const { kind, leftMs, policyWindowMs } = terms;
  const { cost, hasTrial } = buildTraitsOf(terms);
  const summary = `${left}, and how long this takes is unknown.`;
  const trial = kind === "rebuild" && hasTrial ? " A trial build gives an estimate." : "";
  const longestMs = Math.max(
    (workBytes ?? Number.POSITIVE_INFINITY) / SLOWEST_BYTES_PER_MS,
    cost === "graph" ? LEAST_GRAPH_MS : 0,
  );
  if (policyWindowMs === null || leftMs >= Math.min(longestMs, policyWindowMs / 2))
    return warned(
      "window",
      summary,
      `If it is still running then, it is stopped and its work is lost.${trial}`,
    );
  return failed(
    "window",
    `${summary} A policy starts such a rebuild only in the first half of its window.`,
    `It is tried again in the next window. To have its duration known, ${hasTrial ? "run a trial build, or " : ""}rebuild it once by hand.`,
    true,
  );
}

/** Only the next step has to fit, since rebuilding some of the partitions is still worthwhile. */
export function windowCheck([next, ...later]: StepCost[], terms: WindowTerms): SafetyCheck {
  const { leftMs } = terms;
  if (leftMs <= 0) return failed("window", "The window has ended.", "Start it again with a later stop time.");
  const left = `The window ends in ${formatDuration(leftMs)}`;
  if (!next) return passed("window", `${left}.`);
  const { expectedMs, atLeastMs } = next.duration;
  const tooLong = (why: string): SafetyCheck =>
    failed("window", `${left}, and ${why}.`, "Give it a longer window.", true);
  if (expectedMs !== null && expectedMs > leftMs)
    return tooLong(`it should take ${formatDuration(expectedMs)}`);
  // An attempt that had all of the last window ran for a moment less than this one has.
  if (expectedMs === null && atLeastMs > 0.9 * leftMs)
    return tooLong(`an earlier attempt had not finished after ${formatDuration(atLeastMs)}`);
  if (expectedMs === null) return unknownDurationCheck(left, next, terms);
  const laterMs = totalOf(later.map(({ duration }) => duration.expectedMs));
  if (laterMs === null)
    return warned("window", `${left}, and how long the later partitions take is unknown.`);
  if (expectedMs + laterMs > leftMs) return warned("window", `${left}, too soon for all the partitions.`);
  return passed("window", `${left}, and it should take ${formatDuration(expectedMs + laterMs)}.`);
}
