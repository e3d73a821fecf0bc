import type { Budget } from "../clusters/model.ts";
import { clusterIdOf } from "../clusters/store/servers.ts";
import { type Server, scannedInstead } from "../fleet/model/server.ts";
import { getServer } from "../fleet/store/servers.ts";
import type { Call } from "../platform/feature.ts";
import { formatBytes } from "../platform/format/quantities.ts";
import { Problem } from "../platform/model/problem.ts";
import type { HistoryQuery } from "../platform/model/series.ts";
import { FIRST_STREAMING_MAJOR } from "../platform/model/versions.ts";
import type { Queries } from "../platform/store/store.ts";
import { pagesPerRun } from "../runs/budget.ts";
import type { Run } from "../runs/model.ts";
import { queueRun } from "../runs/store/runs.ts";
import { RECENT_PAIR_COUNT, type ServerTimings, type SpeedUpPoint, type TimedIndex } from "./model.ts";
import { judgePair, summarisePairs } from "./pairs.ts";
import {
  isInSharedBuffers,
  isWorthScheduling,
  type Selection,
  SMALLEST_TIMED_BYTES,
  type Streamable,
  selectLargest,
} from "./selection.ts";
import { listTimedIndexes, readStreamable } from "./store/indexes.ts";
import { readRecentPairs, samplePairs } from "./store/pairs.ts";
import { speedUpsByRun, sumTimings } from "./totals.ts";

const LISTED_INDEXES = 200;
const CHARTED_INDEXES = 20;

/** What a request for a server's timings reads. */
export function selectWithin(budget: Budget, streamable: Streamable | null): Selection {
  if (!streamable) return selectLargest([], 0);
  const { indexes, blockBytes } = streamable;
  return selectLargest(indexes, pagesPerRun(budget, blockBytes) * blockBytes);
}

function whyNothingStreams({ report }: Server, streamable: Streamable | null): string | null {
  const version = report?.serverVersion;
  if (version && Number.parseInt(version, 10) < FIRST_STREAMING_MAJOR)
    return `Streaming cannot help here: it needs PostgreSQL ${FIRST_STREAMING_MAJOR} or later, and this server runs ${version}.`;
  if (!streamable) return null;
  if (!streamable.canStream)
    return "Streaming cannot be timed here: it needs the leafwatch extension, and the last snapshot could not use it in any database.";
  if (streamable.indexes.length > 0) return null;
  const smallest = formatBytes(SMALLEST_TIMED_BYTES);
  return streamable.withoutExtensionCount > 0
    ? `Streaming cannot be timed here: it needs the leafwatch extension in the databases that have indexes of ${smallest} or more.`
    : `Streaming cannot help here: no index that can be timed is as large as ${smallest}, so there is too little to read.`;
}

type Outlook = Omit<ServerTimings, "totals" | "indexes">;

function outlookOf(server: Server, streamable: Streamable | null): Outlook {
  const { indexIds, pairCount, readBytes, overBudgetCount } = selectWithin(server.budget, streamable);
  const obstacle = whyNothingStreams(server, streamable);
  const isAllCached = streamable?.indexes.every(isInSharedBuffers);
  const withoutSelection = streamable
    ? "Every index is too large to time within the server's budget. Raise the budget to time them."
    : "No snapshot has measured this server's indexes yet.";
  const unavailableReason = obstacle ?? (indexIds.length === 0 ? withoutSelection : null);
  return {
    cannotHelpReason:
      obstacle ??
      (isAllCached
        ? "Streaming cannot help here now: the indexes are all in shared buffers, so there are no reads to speed up."
        : null),
    unavailableReason,
    nextRequest: unavailableReason ? null : { indexCount: indexIds.length, pairCount, readBytes },
    overBudgetCount,
    withoutExtensionCount: streamable?.withoutExtensionCount ?? 0,
    isScheduleHeld: server.timingSchedule !== null && !isWorthScheduling(streamable, server.timingMaxBytes),
  };
}

/** Timings run on the cluster's scanned node, within that node's budget. */
async function readOutlook(db: Queries, serverId: number): Promise<Outlook & { scannedId: number }> {
  const asked = await getServer(db, serverId);
  const other = scannedInstead(asked);
  const scanned = other ? await getServer(db, other.serverId) : asked;
  return { ...outlookOf(scanned, await readStreamable(db, serverId)), scannedId: scanned.id };
}

async function readTimedIndexes(db: Queries, serverId: number): Promise<TimedIndex[]> {
  const listed = await listTimedIndexes(db, serverId, LISTED_INDEXES);
  const recent = await readRecentPairs(
    db,
    listed.map(({ indexId }) => indexId),
    RECENT_PAIR_COUNT,
  );
  return listed.flatMap(({ blockBytes, ...names }) => {
    const pairs = recent.get(names.indexId)?.map(judgePair) ?? [];
    const scan = pairs.at(-1)?.off;
    if (!scan) return [];
    return {
      ...names,
      sizeBytes: (scan.pagesHit + scan.pagesRead) * blockBytes,
      summary: summarisePairs(pairs),
    };
  });
}

export async function getServerTimings({ store: { db } }: Call, serverId: number): Promise<ServerTimings> {
  const [{ scannedId: _, ...outlook }, indexes] = await Promise.all([
    readOutlook(db, serverId),
    readTimedIndexes(db, serverId),
  ]);
  return { totals: sumTimings(indexes), indexes, ...outlook };
}

export async function getSpeedUps(
  { store: { db } }: Call,
  serverId: number,
  range: Pick<HistoryQuery, "from" | "to">,
): Promise<{ points: SpeedUpPoint[] }> {
  await clusterIdOf(db, serverId);
  const indexIds = (await listTimedIndexes(db, serverId, CHARTED_INDEXES)).map(({ indexId }) => indexId);
  const sampled = await samplePairs(db, indexIds, range);
  return { points: speedUpsByRun([...sampled.values()].map((pairs) => pairs.map(judgePair))) };
}

/** `force` keeps it from merging into a scheduled timing, which makes too few pairs for an interval. */
export function queueTimingOfLargest(tx: Queries, serverId: number): Promise<Run> {
  return queueRun(tx, { serverId, kind: "timing", trigger: "request", indexId: null, force: true });
}

export async function requestServerTiming({ store: { db } }: Call, serverId: number): Promise<Run> {
  const { unavailableReason, scannedId } = await readOutlook(db, serverId);
  if (unavailableReason) throw new Problem("conflict", unavailableReason);
  return db.$transaction((tx) => queueTimingOfLargest(tx, scannedId));
}
