import { describeError, isProblem } from "../platform/model/problem.ts";
import { median } from "../platform/statistics.ts";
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

export interface RoundOptions {
  rounds: number;
  signal?: AbortSignal;
  onRound?: (roundsDone: number) => void;
}

/** Rotates the order, so that each contender runs in every position. Every other cycle is reversed, to vary its predecessor. */
function orderOf<Name>(names: readonly Name[], round: number): Name[] {
  const shift = round % names.length;
  const rotated = [...names.slice(shift), ...names.slice(0, shift)];
  return Math.floor(round / names.length) % 2 === 0 ? rotated : rotated.reverse();
}

/**
 * Runs every contender once a round. The results of one round are neighbours in time, and share a
 * position in the lists. A first round, which pays for loading libraries and catalogs, is left out.
 */
export async function runInterleaved<Name extends string, Result>(
  contenders: Record<Name, () => Promise<Result>>,
  { rounds, signal, onRound }: RoundOptions,
): Promise<Record<Name, Result[]>> {
  const names = Object.keys(contenders) as Name[];
  const results = {} as Record<Name, Result[]>;
  for (const name of names) results[name] = [];
  for (let round = 0; round <= rounds; round += 1) {
    for (const name of round === 0 ? names : orderOf(names, round - 1)) {
      signal?.throwIfAborted();
      const result = await contenders[name]();
      if (round > 0) results[name].push(result);
    }
    onRound?.(round);
  }
  return results;
}
