import { formatCounted } from "../../platform/format/quantities.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { median } from "../../platform/statistics.ts";
import type { PerCall, Proof, ProvenStatement } from "../model.ts";
import { formatChange } from "./format.ts";

// Compares what statements cost before and after a change to an index. docs/methods/proof.md has the reasons.

/** What one statement did between two readings. */
export interface Interval {
  calls: number;
  totalMs: number;
  blocks: number;
  rows: number;
}

/** Both sides have the interval nearest to the change first. */
export interface Series {
  before: Interval[];
  after: Interval[];
}

export interface Affected extends Series, Omit<ProvenStatement, "before" | "after"> {
  isWrite: boolean;
  /** The index served it, or was suggested for it. */
  isTied: boolean;
  /** How many times larger its tables have become over both sides. */
  growth: number;
  /** `before` is one sum over a long time, in which its tables may have been much smaller. */
  isLongAverage: boolean;
}

export interface Evidence {
  affected: Affected[];
  control: Series[];
  /** A new index is among the changes, so each row that is written has to cost a little more. */
  addsIndex: boolean;
  /** No further interval will come. */
  isOver: boolean;
}

export type Comparison = Omit<Proof, "indexId" | "change" | "changedAt" | "undoStatement">;

export const LEAST_CALLS = 10;
/** A side is complete with this many intervals and calls. Taking more would let a slow drift in. */
const ENOUGH = { intervals: 6, calls: 100 };
/** With this many intervals on both sides, their spread shows the noise. */
const SPREAD_INTERVALS = 3;
const LEAST_ADDED = { blocks: 10, ms: 1 };
/** One descent of a deep B-tree, and now and then a split. */
const BLOCKS_PER_ENTRY = 5;
const LONG_AVERAGE_GROWTH = 2.5;
const MOST_LISTED = 50;

type Measure = "blocks" | "totalMs";

const callsOf = (intervals: Interval[]): number => sumOf(intervals, ({ calls }) => calls);

export function isComplete(intervals: Interval[]): boolean {
  return intervals.length >= ENOUGH.intervals && callsOf(intervals) >= ENOUGH.calls;
}

function nearest<One extends Series>(series: One): One {
  const [before, after] = [series.before, series.after].map((all) =>
    all.filter((one, at) => one.calls > 0 && !isComplete(all.slice(0, at))),
  );
  return { ...series, before, after };
}

function perCall(intervals: Interval[], measure: Measure | "rows"): number {
  return sumOf(intervals, (one) => one[measure]) / callsOf(intervals);
}

const fewestCalls = ({ before, after }: Series): number => Math.min(callsOf(before), callsOf(after));
const isComparable = (series: Series): boolean => fewestCalls(series) >= LEAST_CALLS;
const eachPerCall = (intervals: Interval[], measure: Measure): number[] =>
  intervals.map((one) => one[measure] / one.calls);

/** The cheapest interval after over the dearest before. It is 0 with too few intervals to show a spread. */
function clearRatio({ before, after }: Series, measure: Measure): number {
  if (Math.min(before.length, after.length) < SPREAD_INTERVALS) return 0;
  return Math.min(...eachPerCall(after, measure)) / Math.max(...eachPerCall(before, measure));
}

function ratiosOf(all: Series[], measure: Measure): number[] {
  return all
    .map(({ before, after }) => perCall(after, measure) / perCall(before, measure))
    .filter(Number.isFinite);
}

interface Control {
  statementCount: number;
  blocksRatio: number | null;
  timeRatio: number | null;
  /** The time ratios that a tenth of the statements are below, and above. */
  timeRange: [low: number, high: number] | null;
}

function summarizeControl(control: Series[]): Control {
  const times = ratiosOf(control, "totalMs").sort((a, b) => a - b);
  const tenth = Math.floor(times.length / 10);
  const [low, high] = [times[tenth], times.at(-1 - tenth)];
  return {
    statementCount: control.length,
    blocksRatio: median(ratiosOf(control, "blocks")),
    timeRatio: median(times),
    timeRange: low === undefined || high === undefined ? null : [low, high],
  };
}

/** What the statement could have come to cost with no help from the change, as a multiple. */
function explainedFactor(one: Affected): number {
  const rowsRatio = perCall(one.after, "rows") / Math.max(1, perCall(one.before, "rows"));
  return Math.max(1, one.growth, rowsRatio) * (one.isLongAverage ? LONG_AVERAGE_GROWTH : 1);
}

/** More blocks in the same time is no regression: an index scan often touches more than the plan that it replaces. */
function touchesMore(one: Affected, control: Control, addsIndex: boolean): boolean {
  const [before, after] = [perCall(one.before, "blocks"), perCall(one.after, "blocks")];
  const entries = addsIndex && one.isWrite ? BLOCKS_PER_ENTRY * Math.max(1, perCall(one.after, "rows")) : 0;
  const expected = before * explainedFactor(one) * Math.max(1, control.blocksRatio ?? 1) + entries;
  if (after - expected < LEAST_ADDED.blocks) return false;
  if (perCall(one.after, "totalMs") < 1.2 * perCall(one.before, "totalMs")) return false;
  // One call with a rare parameter can cost as much as all the others, so few calls need a wide gap.
  const factor = 2 + 30 / Math.sqrt(fewestCalls(one));
  const dearest = Math.max(...eachPerCall(one.before, "blocks"));
  const cheapest = Math.min(...eachPerCall(one.after, "blocks"));
  const allowance = before > 0 ? expected / before : 1;
  return (
    (cheapest > factor * expected && after > 2 * allowance * dearest) ||
    clearRatio(one, "blocks") > 2 * allowance
  );
}

function takesLonger(one: Affected, { timeRange }: Control): boolean {
  const addedMs = perCall(one.after, "totalMs") - perCall(one.before, "totalMs");
  if (!timeRange || addedMs < LEAST_ADDED.ms) return false;
  return clearRatio(one, "totalMs") > 3 * Math.max(1, timeRange[1]) * explainedFactor(one);
}

function isCheaper(one: Affected, { timeRange }: Control): boolean {
  const noise = 1 / Math.sqrt(fewestCalls(one));
  const [blocksBefore, blocksAfter] = [perCall(one.before, "blocks"), perCall(one.after, "blocks")];
  if (blocksBefore - blocksAfter >= 1 && blocksAfter * (1.2 + 3 * noise) < blocksBefore) return true;
  const expectedMs = perCall(one.before, "totalMs") * Math.min(1, timeRange?.[0] ?? 0);
  return perCall(one.after, "totalMs") * (3 + 10 * noise) < expectedMs;
}

/** Each statement weighs by its calls on both sides, so that a change in the mix of calls changes nothing. */
function totalOf(all: Affected[], cost: (one: Affected) => number): number {
  return sumOf(all, (one) => (callsOf(one.before) + callsOf(one.after)) * cost(one));
}

function ratioOf(all: Affected[], measure: Measure, after?: (one: Affected) => number | null): number | null {
  if (after && all.every((one) => after(one) === null)) return null;
  const before = totalOf(all, (one) => perCall(one.before, measure));
  const cost = (one: Affected): number =>
    after ? (after(one) ?? perCall(one.before, measure)) : perCall(one.after, measure);
  return before > 0 ? totalOf(all, cost) / before : null;
}

function describeBlocks(ratio: number | null): string {
  return ratio === null ? "more blocks" : `${formatChange(ratio, "fewer")} blocks`;
}

function describeTime(ratio: number | null): string {
  return ratio === null ? "more time" : `${formatChange(ratio, "less")} time`;
}

function describe(verdict: Proof["verdict"], evidence: Evidence, focus: Affected[]): string {
  const needs = `A statement needs ${LEAST_CALLS} calls on each side of the change.`;
  if (verdict === "waiting") return `It is too early to tell. ${needs}`;
  if (verdict === "unknown")
    return evidence.affected.length === 0
      ? "The effect is not known: no statement that was read uses the table."
      : `The effect is not known. ${needs}`;
  const statements = formatCounted(focus.length, "statement");
  if (verdict === "unchanged") return `No clear change in ${statements} on the table.`;
  const s = focus.length === 1;
  return `${statements} now ${s ? "touches" : "touch"} ${describeBlocks(ratioOf(focus, "blocks"))} per call, and ${s ? "takes" : "take"} ${describeTime(ratioOf(focus, "totalMs"))}.`;
}

function toPerCall(intervals: Interval[]): PerCall | null {
  const calls = callsOf(intervals);
  return calls > 0
    ? { calls, msPerCall: perCall(intervals, "totalMs"), blocksPerCall: perCall(intervals, "blocks") }
    : null;
}

function list(affected: Affected[], focus: Affected[]): ProvenStatement[] {
  const weigh = (one: Affected): number =>
    isComparable(one)
      ? totalOf([one], () => Math.abs(perCall(one.after, "blocks") - perCall(one.before, "blocks")))
      : -1;
  return affected
    .filter(({ isTied, before, after }) => isTied || before.length + after.length > 0)
    .toSorted((a, b) => Number(focus.includes(b)) - Number(focus.includes(a)) || weigh(b) - weigh(a))
    .slice(0, MOST_LISTED)
    .map(({ statementId, queryId, predictedMsPerCall, predictedBlocksPerCall, before, after }) => ({
      ...{ statementId, queryId, predictedMsPerCall, predictedBlocksPerCall },
      ...{ before: toPerCall(before), after: toPerCall(after) },
    }));
}

export function compare(evidence: Evidence): Comparison {
  const affected = evidence.affected.map(nearest);
  const comparable = affected.filter(isComparable);
  const { timeRange, ...control } = summarizeControl(evidence.control.map(nearest).filter(isComparable));
  const usual = { timeRange, ...control };
  const dearer = comparable.filter(
    (one) => touchesMore(one, usual, evidence.addsIndex) || takesLonger(one, usual),
  );
  const cheaper = comparable.filter((one) => !dearer.includes(one) && isCheaper(one, usual));
  const moved = [...dearer, ...cheaper];
  // Writes pay for a new index. That is a regression only if it costs more than the index saves.
  const isPaidFor =
    evidence.addsIndex && dearer.every(({ isWrite }) => isWrite) && (ratioOf(moved, "totalMs") ?? 1) < 1;
  const isPredicted = (one: Affected): boolean =>
    (one.predictedBlocksPerCall ?? one.predictedMsPerCall) !== null;
  const isAwaited = (one: Affected): boolean =>
    !evidence.isOver && !isComparable(one) && callsOf(one.before) >= LEAST_CALLS;
  // Other statements' standing still says nothing of those that the index is there for.
  const lacksWitness = comparable.length === 0 || affected.some((one) => one.isTied && isAwaited(one));

  let verdict: Proof["verdict"] = "unchanged";
  let focus = comparable;
  if (dearer.length > 0 && !isPaidFor) [verdict, focus] = ["regressed", dearer];
  else if (cheaper.length > 0)
    [verdict, focus] = ["improved", comparable.filter((one) => moved.includes(one) || isPredicted(one))];
  else if (lacksWitness) [verdict, focus] = [affected.some(isAwaited) ? "waiting" : "unknown", []];
  return {
    verdict,
    summary: describe(verdict, evidence, focus),
    statements: list(affected, focus),
    blocksRatio: ratioOf(focus, "blocks"),
    timeRatio: ratioOf(focus, "totalMs"),
    predictedBlocksRatio: ratioOf(focus, "blocks", (one) => one.predictedBlocksPerCall),
    predictedTimeRatio: ratioOf(focus, "totalMs", (one) => one.predictedMsPerCall),
    control: control.statementCount > 0 ? control : null,
  };
}
