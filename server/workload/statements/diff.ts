import type { StatementCounters } from "../model.ts";
import { type Entry, entryKey, type Reading } from "./model.ts";

export interface Growth {
  /** What was counted between the two readings. */
  counted: Entry[];
  /** What was counted at some time before an entry could first be seen. */
  baseline: Entry[];
}

const GROWING = ["calls", "totalMs", "rows", "blocksHit", "blocksRead"] as const;

/** Null if a counter has fallen, so that the entry must have been removed and made again. */
function subtract(now: Entry, before: StatementCounters): Entry | null {
  const rest = {
    ...now,
    walBytes: now.walBytes === null || before.walBytes === null ? null : now.walBytes - before.walBytes,
  };
  for (const name of GROWING) rest[name] -= before[name];
  return GROWING.some((name) => rest[name] < 0) || (rest.walBytes ?? 0) < 0 ? null : rest;
}

/**
 * What one node has counted since its last reading. Calls that a reset or an eviction took before they were read are
 * lost, so this can be too little. It is never too much, and no call counts twice.
 */
export function diffReadings(previous: Reading | null, current: Reading): Growth {
  if (!previous) return { counted: [], baseline: current.entries };
  const earlier = new Map(previous.entries.map((entry) => [entryKey(entry), entry]));
  // Another machine has the address. Its counters hold work of unknown age, which may have been read under its own name.
  const isOtherNode =
    previous.resetAtMs !== null && current.resetAtMs !== null && previous.resetAtMs !== current.resetAtMs;
  const seesMore = previous.hasBacklog || (previous.isPartial && !current.isPartial);
  const growth: Growth = { counted: [], baseline: [] };
  for (const entry of current.entries) {
    const before = earlier.get(entryKey(entry));
    const hasSameStart =
      !isOtherNode && before && (before.sinceMs ?? entry.sinceMs) === (entry.sinceMs ?? before.sinceMs);
    if (hasSameStart) {
      const rest = subtract(entry, before) ?? entry;
      if (rest.calls > 0) growth.counted.push(rest);
    } else if (Math.max(entry.sinceMs ?? 0, current.resetAtMs ?? 0) >= previous.atMs)
      growth.counted.push(entry);
    else if (!isOtherNode) {
      const wasUnseen = !before && (seesMore || !previous.databaseOids.includes(entry.databaseOid));
      growth[wasUnseen ? "baseline" : "counted"].push(entry);
    }
  }
  return growth;
}
