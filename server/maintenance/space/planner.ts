import { present } from "../../findings/rules/subject.ts";
import { Problem } from "../../platform/model/problem.ts";
import { findCandidates } from "./candidates/find.ts";
import { additionTo, type Candidate, choose, inOrder, sumOf, totalOf } from "./choose.ts";
import type { DatabaseFacts } from "./facts.ts";
import { findGaps } from "./gaps.ts";
import type { LeftOutStep, SpaceGoal, SpacePlan, SpaceStep } from "./model.ts";

// The one planner, for the command and for the dashboard. It is pure.

/** What can be reclaimed in one database. */
interface DatabaseOffer extends Pick<DatabaseFacts, "name" | "wholeBytes" | "listedAt"> {
  candidates: Candidate[];
}

export interface PlanRequest {
  goal: SpaceGoal | null;
  allowsBlocking: boolean;
}

const BLOCKS_WRITES = "It blocks reads and writes of the table while it runs.";

function goalBytesOf(goal: SpaceGoal, databaseBytes: number | null): number {
  if ("bytes" in goal) return goal.bytes;
  if (databaseBytes !== null) return Math.ceil((goal.percent * databaseBytes) / 100);
  const message = "No database's size is known, so a share of it is unknown too. Give a size, such as 200GB.";
  throw new Problem("invalid", message, { fields: { free: message } });
}

function toSteps(chosen: Candidate[]): SpaceStep[] {
  let runningTotalBytes = 0;
  return inOrder(chosen).map(({ candidate, parts }) => {
    const reclaimableBytes = sumOf(parts, "reclaimableBytes");
    runningTotalBytes += reclaimableBytes;
    return {
      ...candidate.action,
      reclaimableBytes,
      // A table and its indexes can share one sample, so their errors are not independent.
      marginBytes: sumOf(parts, "marginBytes"),
      runningTotalBytes,
      extraDiskBytes: sumOf(parts, "copyBytes"),
      // A rewrite builds its indexes one after another.
      sortBytes: parts.reduce((most, { sortBytes }) => Math.max(most, sortBytes), 0),
      walBytes: sumOf(parts, "walBytes"),
    };
  });
}

function peakOf(steps: SpaceStep[], needsOf: (step: SpaceStep) => number): number {
  return steps.reduce(
    (peak, step) => Math.max(peak, needsOf(step) - (step.runningTotalBytes - step.reclaimableBytes)),
    0,
  );
}

/** Each with what it adds to the plan and to those listed before it, so that nothing is counted twice here either. */
function listLeftOut(chosen: Candidate[], blocking: Candidate[], hindered: Candidate[]): LeftOutStep[] {
  const isRewrite = ({ action }: Candidate): boolean => action.kind === "rewrite";
  const groups = [blocking, hindered].flatMap((all) => [
    all.filter((one) => !isRewrite(one)),
    all.filter(isRewrite),
  ]);
  let counted = chosen;
  const leftOut = groups.flatMap((group) => {
    const adds = additionTo(counted);
    const useful = group.filter((candidate) => adds(candidate) > 0);
    counted = [...counted, ...useful];
    return useful.map((candidate) => ({
      ...candidate.action,
      reclaimableBytes: adds(candidate),
      reason: candidate.obstacle ?? present(BLOCKS_WRITES, candidate.otherWay).join(" "),
    }));
  });
  return leftOut.sort((a, b) => b.reclaimableBytes - a.reclaimableBytes);
}

export function planSpace(databases: DatabaseFacts[], request: PlanRequest): SpacePlan {
  const offers = databases.map((facts) => ({ ...facts, candidates: findCandidates(facts) }));
  return { ...planCandidates(offers, request), notMeasured: findGaps(databases) };
}

export function planCandidates(
  databases: DatabaseOffer[],
  { goal, allowsBlocking }: PlanRequest,
): Omit<SpacePlan, "notMeasured"> {
  const sizes = databases.flatMap(({ wholeBytes }) => wholeBytes ?? []);
  const databaseBytes = sizes.length > 0 ? sizes.reduce((sum, bytes) => sum + bytes, 0) : null;
  const goalBytes = goal && goalBytesOf(goal, databaseBytes);
  const wanted = databases
    .flatMap(({ candidates }) => candidates)
    .filter(({ isAdvised }) => goal || isAdvised);
  const possible = wanted.filter(({ obstacle }) => obstacle === null);
  const isAllowed = ({ action }: Candidate): boolean => allowsBlocking || !action.blocksWrites;

  const chosen = choose(possible.filter(isAllowed), goalBytes ?? Number.POSITIVE_INFINITY);
  const steps = toSteps(chosen);
  const reclaimableBytes = totalOf(chosen);
  const leftOut = listLeftOut(
    chosen,
    possible.filter((candidate) => !isAllowed(candidate)),
    wanted.filter(({ obstacle }) => obstacle !== null),
  );
  return {
    goalBytes,
    goalPercent: goal && "percent" in goal ? goal.percent : null,
    isGoalMet: goalBytes === null ? null : reclaimableBytes >= goalBytes,
    shortfallBytes: goalBytes === null ? null : Math.max(0, goalBytes - reclaimableBytes),
    databaseBytes,
    databases: databases.map(({ name }) => name),
    reclaimableBytes,
    marginBytes: steps.reduce((sum, step) => sum + step.marginBytes, 0),
    peakExtraDiskBytes: peakOf(steps, (step) => step.extraDiskBytes),
    peakWithSortBytes: peakOf(steps, (step) => step.extraDiskBytes + step.sortBytes),
    walBytes: steps.reduce((sum, step) => sum + step.walBytes, 0),
    allowsBlocking,
    blockingBytes: leftOut.reduce(
      (sum, step) => sum + (step.reason.startsWith(BLOCKS_WRITES) ? step.reclaimableBytes : 0),
      0,
    ),
    steps,
    leftOut,
    listedAt: databases.flatMap(({ listedAt }) => listedAt ?? []).sort()[0] ?? null,
  };
}
