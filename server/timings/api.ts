import { accessMethodOf } from "../catalog/model/access-methods.ts";
import type { Server } from "../fleet/model/server.ts";
import { getServer } from "../fleet/store/servers.ts";
import { seriesExport } from "../history/api.ts";
import type { WatchedIndex } from "../indexes/model.ts";
import { getIndex } from "../indexes/store/indexes.ts";
import { exportEndpoint, filtersOf } from "../platform/exports/endpoints.ts";
import { fieldsOf, sheet } from "../platform/exports/sheet.ts";
import type { Call } from "../platform/feature.ts";
import { forOperator, forViewer } from "../platform/http/endpoint.ts";
import { Problem } from "../platform/model/problem.ts";
import { type HistoryQuery, historyQuery } from "../platform/model/series.ts";
import type { Run } from "../runs/model.ts";
import { queueRun } from "../runs/store/runs.ts";
import {
  CANNOT_STREAM,
  type JudgedPair,
  NOT_TIMED,
  type SpeedUpPoint,
  type TimedIndex,
  type Timings,
} from "./model.ts";
import { countedPairs, judgePair, summarisePairs } from "./pairs.ts";
import { getServerTimings, getSpeedUps, requestServerTiming } from "./server-timings.ts";
import { readFileChanges, readPairs } from "./store/pairs.ts";

function whyNotTimeable(index: WatchedIndex, { report, connection }: Server): string | null {
  if (index.droppedAt) return "This index has been dropped.";
  if (index.partitionCount !== null) return "A partitioned index has no pages. Time one of its partitions.";
  if (!accessMethodOf(index).isTimed) return NOT_TIMED;
  if (!index.isValid) return "An invalid index is never scanned.";
  // The connection report covers only the database that the connection names.
  const canStream =
    index.database === connection.database && report?.connected
      ? report.canStream
      : index.latest?.readPath === "stream";
  return canStream ? null : CANNOT_STREAM;
}

async function getTimings({ store }: Call, indexId: number, query: HistoryQuery): Promise<Timings> {
  const index = await getIndex(store.db, indexId);
  const [server, stored, { rebuiltAts, brokenAts }] = await Promise.all([
    getServer(store.db, index.serverId),
    readPairs(store.db, indexId, query),
    readFileChanges(store.db, indexId, query.to),
  ]);
  const pairs = stored.map(judgePair);
  const timedAt = pairs.at(-1)?.measuredAt ?? "";
  const countedSince = [...brokenAts, ...rebuiltAts.filter((at) => at <= timedAt)].sort().at(-1) ?? null;
  const current = pairs.filter(({ measuredAt }) => measuredAt >= (countedSince ?? ""));
  const counted = new Set(countedPairs(current));
  return {
    serverId: server.id,
    pairs: pairs.map((pair) => ({ ...pair, isCounted: counted.has(pair) })),
    summary: summarisePairs(current),
    countedSince,
    isRebuiltSince: pairs.length > 0 && rebuiltAts.some((at) => at > timedAt),
    unavailableReason: whyNotTimeable(index, server),
  };
}

async function requestTiming({ store }: Call, indexId: number): Promise<Run> {
  const index = await getIndex(store.db, indexId);
  const reason = whyNotTimeable(index, await getServer(store.db, index.serverId));
  if (reason) throw new Problem("conflict", reason);
  const { serverId } = index;
  return store.db.$transaction((tx) =>
    queueRun(tx, { serverId, kind: "timing", trigger: "request", indexId }),
  );
}

const TIMED_SCAN = ["durationMs", "pagesHit", "pagesRead", "readCalls"] as const;

const TIMINGS = sheet<JudgedPair>(
  "index-{id}-timings",
  `measuredAt first onDurationMs offDurationMs ratio bufferState osCache ioMethod onPagesHit onPagesRead offPagesHit
  offPagesRead onReadCalls offReadCalls`,
  ({ on, off }) => ({ ...fieldsOf(on, TIMED_SCAN, "on"), ...fieldsOf(off, TIMED_SCAN, "off") }),
);

const SUMMARY = [
  ...(["bufferState", "ioMethod", "pairCount", "onMs", "offMs", "ratio", "verdict"] as const),
  ...(["onReadCalls", "offReadCalls", "firstTimedAt", "lastTimedAt"] as const),
];

const TIMED_INDEXES = sheet<TimedIndex>(
  "server-{id}-timings",
  `indexId database schema name sizeBytes ${SUMMARY.join(" ")} ratioLow ratioHigh`,
  ({ summary }) => ({
    ...fieldsOf(summary, SUMMARY),
    ...fieldsOf(summary?.interval ?? null, ["low", "high"], "ratio"),
  }),
);

const SPEED_UPS = sheet<SpeedUpPoint>(
  "server-{id}-speed-ups",
  "measuredAt bufferState ioMethod indexCount pairCount onMs offMs ratio",
);

export const timingEndpoints = {
  requestServerTiming: forOperator(
    "POST /servers/{id}/timings",
    "Queue timings of a server's largest indexes, within its budget",
    requestServerTiming,
    { status: 202, title: "Runs" },
  ),
  getServerTimings: forViewer(
    "GET /servers/{id}/timings",
    "The time to read a server's indexes with streaming on and off",
    getServerTimings,
    { title: "Servers" },
  ),
  exportServerTimings: exportEndpoint(
    "GET /servers/{id}/timings/export",
    "Export a server's timed indexes",
    TIMED_INDEXES,
    async (call, id) => [(await getServerTimings(call, id)).indexes],
  ),
  getSpeedUps: forViewer(
    "GET /servers/{id}/speed-ups",
    "Streaming's speed-up over time, by cache state",
    getSpeedUps,
    {
      query: filtersOf(historyQuery),
      title: "Servers",
    },
  ),
  exportSpeedUps: exportEndpoint(
    "GET /servers/{id}/speed-ups/export",
    "Export streaming's speed-up over time",
    SPEED_UPS,
    async (call, id, range) => [(await getSpeedUps(call, id, range)).points],
    filtersOf(historyQuery),
  ),
  requestTiming: forOperator(
    "POST /indexes/{id}/timings",
    "Queue timing pairs, with streaming on and off",
    requestTiming,
    { status: 202, title: "Runs" },
  ),
  getTimings: forViewer("GET /indexes/{id}/timings", "Timing pairs and their summary", getTimings, {
    query: historyQuery,
  }),
  exportTimings: seriesExport(
    "GET /indexes/{id}/timings/export",
    "Export timing pairs",
    TIMINGS,
    async (...given) => (await getTimings(...given)).pairs,
  ),
};
