import type { NodeReading } from "./model/continuity.ts";

/** `lost`: the counters started again. `hidden`: scans may have gone uncounted, or been counted elsewhere. */
export type CounterGap = "lost" | "hidden";

/**
 * Whether scans may be missing between two readings from one server. An index's own counter cannot tell, since
 * it reads 0 before and after a crash however often the index was scanned in between.
 */
export function findCounterGap(before: NodeReading, now: NodeReading): CounterGap | null {
  const [oldTimes, newTimes] = [before.sharedResetSeconds, now.sharedResetSeconds];
  // pg_stat_reset_shared() may move one of the times. Losing the statistics moves both.
  const keptShared = oldTimes && newTimes ? newTimes.some((time, at) => time === oldTimes[at]) : null;
  const keptCommits =
    before.commitCount === null || now.commitCount === null ? null : now.commitCount >= before.commitCount;
  if (keptShared === false || keptCommits === false) return "lost";

  if (!before.hasCounters || !now.hasCounters) return "hidden";
  // After a promotion, the scans that count are those of the old primary, whose last ones nobody read.
  if (before.role !== now.role) return "hidden";
  // A backend's crash leaves the start time as it was, but the server goes through recovery.
  const hasRecovered =
    now.recoveryEndPosition !== null && now.recoveryEndPosition !== before.recoveryEndPosition;
  const keptRunning = now.startedAt !== null && now.startedAt === before.startedAt;
  return !hasRecovered && (keptRunning || (keptShared && keptCommits)) ? null : "hidden";
}
