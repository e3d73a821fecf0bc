import { describeError, isProblem } from "../platform/model/problem.ts";
import { median } from "../platform/statistics.ts";
import { type RoundOptions, runInterleaved } from "./interleave.ts";
import { type CellResult, NO_RESULT } from "./model.ts";
import type { TimedRun } from "./timed-run.ts";

/** One run, with its cache state set up and checked. */
export type Side = () => Promise<TimedRun>;

export interface Sides {
  baseline: Side;
  candidate: Side;
  stock?: Side;
  fileRead?: Side;
}

function medianReadCalls(runs: TimedRun[]): number | null {
  const middle = median(runs.flatMap(({ readCalls }) => readCalls ?? []));
  return middle === null ? null : Math.round(middle);
}

export async function timeSides(sides: Sides, options: RoundOptions): Promise<CellResult> {
  const runs = await runInterleaved(sides as Required<Sides>, options);
  const timesOf = (side: keyof Sides): number[] =>
    sides[side] ? runs[side].map(({ durationMs }) => durationMs) : [];
  return {
    ...NO_RESULT,
    baselineMs: timesOf("baseline"),
    candidateMs: timesOf("candidate"),
    stockMs: timesOf("stock"),
    fileReadMs: timesOf("fileRead"),
    baselineReadCalls: medianReadCalls(runs.baseline),
    candidateReadCalls: medianReadCalls(runs.candidate),
  };
}

/** What this machine lacks skips a cell. Any other failure is thrown on. */
export function skipIfUnavailable(error: unknown): CellResult {
  if (!isProblem(error) || error.code !== "unavailable") throw error;
  return { ...NO_RESULT, skipReason: describeError(error) };
}
