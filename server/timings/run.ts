import { accessMethodOf } from "../catalog/model/access-methods.ts";
import { describeIndexes } from "../catalog/queries/files.ts";
import type { ConnectionSource } from "../platform/connections/link.ts";
import { nameReader } from "../platform/connections/names.ts";
import { formatBytes } from "../platform/format/quantities.ts";
import type { SpendingPlan } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import type { Candidate } from "../snapshots/model.ts";
import * as skips from "../snapshots/skips.ts";
import { type VisitContext, type VisitSink, visitIndexes } from "../snapshots/visit.ts";
import { chooseScanner } from "../sources/capabilities.ts";
import { CANNOT_STREAM, NOT_TIMED, type TimedScan, type TimingPair } from "./model.ts";
import { timeScan } from "./queries.ts";

/** With fewer, one order would go untried. */
const FEWEST_PAIRS = 2;

export interface TimingPlan extends SpendingPlan {
  /** An even number. Fewer are run if the budget is short. */
  pairCount: number;
  /** Null times an index of any size that the budget allows. */
  maxBytes: number | null;
}

export interface TimingSink extends VisitSink {
  /** The indexes that this run is to time, in order. */
  choose(candidates: Candidate[]): Promise<Candidate[]>;
  progressed(candidate: Candidate, fraction: number): Promise<void>;
  /** Which side went first in this index's last pair, so that the order alternates across runs too. */
  lastFirst(candidate: Candidate): Promise<TimingPair["first"] | null>;
  paired(candidate: Candidate, pair: TimingPair): Promise<void>;
}

interface Timing extends VisitContext {
  plan: TimingPlan;
  sink: TimingSink;
}

/** How many pairs an index gets, or why none. Each run also scans it once to warm the caches. */
function affordablePairs({ plan, runBudget, capabilities }: Timing, sizeBytes: number): number | Skip {
  if (plan.maxBytes !== null && sizeBytes > plan.maxBytes)
    return {
      kind: "limit",
      reason: `Larger than the ${formatBytes(plan.maxBytes)} that a schedule may time.`,
    };
  const pairsIn = (pages: number): number =>
    2 * Math.floor(((pages * capabilities.blockBytes) / sizeBytes - 1) / 4);
  if (pairsIn(runBudget.pagesLeft) >= FEWEST_PAIRS)
    return Math.min(plan.pairCount, pairsIn(runBudget.pagesLeft));
  if (pairsIn(runBudget.pagesPerRun) >= FEWEST_PAIRS) return skips.postponed("pages");
  const limit = formatBytes(runBudget.pagesPerRun * capabilities.blockBytes);
  return {
    kind: "limit",
    reason: `Timing reads an index five times, and a run may read ${limit}. Raise the server's budget to time it.`,
  };
}

async function timeIndex(timing: Timing, candidate: Candidate): Promise<Skip | null> {
  const { session, capabilities, runBudget, sink } = timing;
  const { oid, name, isValid, isUnlogged } = candidate.index;
  const scanner = chooseScanner(capabilities);
  if (scanner?.readPath !== "stream") return { kind: "limit", reason: CANNOT_STREAM };
  if (!accessMethodOf(candidate.index).isTimed) return { kind: "limit", reason: NOT_TIMED };
  if (!isValid) return skips.invalid(name);
  if (isUnlogged && capabilities.isStandby) return skips.UNLOGGED_ON_STANDBY;
  runBudget.begin();
  const file = (await describeIndexes(session, nameReader(session, capabilities.encoding), [oid])).get(oid);
  if (!file) return skips.GONE;
  const pairCount = affordablePairs(timing, file.sizeBytes);
  if (typeof pairCount !== "number") return pairCount;

  const scan = (side: TimingPair["first"]): Promise<TimedScan> =>
    runBudget.read(
      file.sizeBytes / capabilities.blockBytes,
      () => timeScan(timing, scanner, candidate.index, side === "on"),
      ({ pagesRead, durationMs }) => ({
        pagesVisited: file.sizeBytes / capabilities.blockBytes,
        pagesRead,
        scanMs: durationMs,
      }),
    );
  // Warms the caches. Otherwise the side that went first would look slower.
  await sink.progressed(candidate, 0);
  await scan("on");
  let first = await sink.lastFirst(candidate);
  for (let done = 0; done < pairCount; done += 1) {
    await sink.progressed(candidate, (2 * done + 1) / (2 * pairCount + 1));
    first = first === "on" ? "off" : "on";
    const earlier = await scan(first);
    const later = await scan(first === "on" ? "off" : "on");
    const [on, off] = first === "on" ? [earlier, later] : [later, earlier];
    const measuredAt = new Date().toISOString();
    await sink.paired(candidate, {
      measuredAt,
      first,
      on,
      off,
      ioMethod: capabilities.ioMethod,
      osCache: "unknown",
    });
  }
  return null;
}

/** Times streaming on against off. It only reads: the server's caches are never evicted. */
export function timeIndexes(
  source: ConnectionSource,
  plan: TimingPlan,
  sink: TimingSink,
  signal: AbortSignal,
): Promise<void> {
  return visitIndexes(source, plan, sink, signal, {
    order: (candidates) => sink.choose(candidates),
    visit: (context, candidate) => timeIndex({ ...context, plan, sink }, candidate),
  });
}
