import { DAY_MS } from "../platform/model/time.ts";
import type { CatalogSigns } from "./identity.ts";
import type { Lineage, NodeReading } from "./model/continuity.ts";

// Whether a database is still the one whose history is stored.

const BREAKS = {
  otherCluster: "The server's system identifier has changed, so it is now a different cluster.",
  recreated: "The database was dropped and created again.",
  restored: "The server was restored from an older copy.",
  otherCopy: "The server is now another copy of the cluster.",
};

/** After such a break every index has been built anew. After the others, its file is a copy. */
export function hasOtherFiles(breakReason: string): boolean {
  return breakReason === BREAKS.otherCluster || breakReason === BREAKS.recreated;
}

export const TABLE_RECREATED = "Its table was dropped and created again.";

/** A promotion that loses more than this counts as a restore, as from a delayed standby. */
const FAILOVER_LOSS_MS = 15 * 60_000;
/** A standby that stays behind its own earlier position for this long follows a primary that was restored. */
const CATCH_UP_MS = DAY_MS;

function isBelow(value: number | null, other: number | null): boolean {
  return value !== null && other !== null && value < other;
}

/** 0 if either is unknown. */
function msBetween(from: string | null, to: string | null): number {
  return from === null || to === null ? 0 : Date.parse(to) - Date.parse(from);
}

function isOtherCluster({ systemIdentifier: old }: NodeReading, { systemIdentifier }: NodeReading): boolean {
  return old !== null && systemIdentifier !== null && old !== systemIdentifier;
}

/** pg_upgrade carries over OIDs and transaction ids, and goes on in the next WAL file. A dump does not. */
function isUpgrade(before: NodeReading, now: NodeReading, { keepsOids }: CatalogSigns): boolean {
  const fileOf = ({ walPosition }: NodeReading): number | null =>
    walPosition && now.walSegmentBytes && Math.floor(walPosition / now.walSegmentBytes);
  const [oldFile, newFile] = [fileOf(before), fileOf(now)];
  return (
    isBelow(before.major, now.major) &&
    keepsOids &&
    (oldFile === null || newFile === null || newFile > oldFile) &&
    !isBelow(now.nextTransactionId, before.nextTransactionId)
  );
}

/**
 * A failover may lose the last moments too, and starts a new timeline as a point-in-time recovery does. But
 * a standby replays what was committed after it started, which a restored copy never does.
 */
function isFailover(before: NodeReading, now: NodeReading): boolean {
  const followed =
    (now.wasStandby && now.serverId !== before.serverId) || msBetween(now.startedAt, now.lastReplayedAt) > 0;
  return followed && msBetween(now.lastReplayedAt, before.readAt) < FAILOVER_LOSS_MS;
}

/** Between two primaries of one cluster, or two runs of one primary. */
function findRestore(before: NodeReading, now: NodeReading, signs: CatalogSigns): string | null {
  if (isBelow(now.timeline, before.timeline)) return BREAKS.restored;
  const isSameTimeline = now.timeline !== null && now.timeline === before.timeline;
  if (!isSameTimeline && isFailover(before, now)) return null;
  // A restored server soon writes past its old WAL position, so compare where its recovery ended instead.
  const hasRestarted = before.startedAt !== null && now.startedAt !== null;
  const startPosition = (hasRestarted ? now.recoveryEndPosition : null) ?? now.walPosition;
  // After a crash, transaction ids that never reached the WAL are given out again.
  const wentBack =
    isBelow(startPosition, before.walPosition) ||
    (now.recoveryEndPosition === null && isBelow(now.nextTransactionId, before.nextTransactionId)) ||
    signs.hasOlderFile;
  if (wentBack) return BREAKS.restored;
  // Both were running at once, and neither was promoted.
  return isSameTimeline && msBetween(now.startedAt, before.readAt) > 0 ? BREAKS.otherCopy : null;
}

/** A standby that has yet to replay what is stored. Its catalog would undo rebuilds and renames. */
export function isLagging({ listed }: Lineage, now: NodeReading): boolean {
  if (!listed || now.role !== "standby" || isOtherCluster(listed, now)) return false;
  const isOverdue = listed.serverId === now.serverId && msBetween(listed.readAt, now.readAt) > CATCH_UP_MS;
  return isBelow(now.walPosition, listed.walPosition) && !isOverdue;
}

/** Why the history does not go on, or null. The signs cost a read of the stored indexes, and are seldom needed. */
export async function findBreak(
  { listed, primary }: Lineage,
  now: NodeReading,
  readSigns: () => Promise<CatalogSigns>,
): Promise<string | null> {
  const before = now.role === "primary" ? (primary ?? listed) : listed;
  if (!before) return null;
  if (isOtherCluster(before, now) || isBelow(before.major, now.major))
    return isUpgrade(before, now, await readSigns()) ? null : BREAKS.otherCluster;
  if (before.databaseOid !== now.databaseOid) return BREAKS.recreated;
  if (now.startedAt !== null && now.startedAt === before.startedAt && now.role === "primary") return null;
  if (before.role === "primary" && now.role === "primary") return findRestore(before, now, await readSigns());
  // Two nodes are read at different moments, so only one server's positions can be compared.
  return before.serverId === now.serverId && isBelow(now.walPosition, before.walPosition)
    ? BREAKS.restored
    : null;
}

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
