import type { Context } from "../api/context.ts";
import { isScanned } from "../catalog/format/labels.ts";
import type { HorizonPoint } from "../catalog/model/horizon.ts";
import type { MeasuredLayout } from "../catalog/model/layout.ts";
import { readBreakTimes } from "../catalog/store/continuity.ts";
import type { Server } from "../clusters/model/settings.ts";
import type { ChangeQuery, IndexChange, TrendPoint, TrendQuery } from "../fleet/model/trend.ts";
import { listChanges } from "../fleet/store/changes.ts";
import { getServer } from "../fleet/store/servers.ts";
import { readTrend } from "../fleet/store/trend.ts";
import type { Forecast } from "../forecast/model.ts";
import { forecastStored } from "../forecast/store.ts";
import type { WatchedIndex } from "../indexes/model.ts";
import { getIndex } from "../indexes/store/indexes.ts";
import type { Page } from "../platform/model/paging.ts";
import { CANNOT_PROBE, ONLY_BTREES, type Probes } from "../probes/model.ts";
import { readProbes } from "../probes/store.ts";
import { inForce } from "../thresholds/model.ts";
import { readIndexThresholds } from "../thresholds/store.ts";
import { CANNOT_STREAM, isTimeable, type Timings } from "../timings/model.ts";
import { judgePair, summarisePairs } from "../timings/pairs.ts";
import { readFileChanges, readPairs } from "../timings/store.ts";
import type { History, HistoryQuery } from "./model.ts";
import { findBreaks, findGaps, markSegments } from "./segments.ts";
import { readHorizons } from "./store/horizons.ts";
import { readLayouts } from "./store/layouts.ts";
import { readEvents, readHistory, readRebuildTimes } from "./store/measurements.ts";

export async function getHistory({ store }: Context, indexId: number, query: HistoryQuery): Promise<History> {
  const [, points, events, breakTimes] = await Promise.all([
    getIndex(store.db, indexId),
    readHistory(store.db, indexId, query),
    readEvents(store.db, indexId, query),
    readBreakTimes(store.db, indexId),
  ]);
  const total = points.reduce((sum, { summary }) => sum + (summary?.count ?? 1), 0);
  return { points: markSegments(points, breakTimes), total, events };
}

export async function listLayouts(
  { store }: Context,
  indexId: number,
): Promise<{ layouts: MeasuredLayout[] }> {
  await getIndex(store.db, indexId);
  return { layouts: await readLayouts(store.db, indexId) };
}

export async function getForecast({ store }: Context, indexId: number): Promise<Forecast> {
  const index = await getIndex(store.db, indexId);
  return forecastStored(store.db, index, inForce(await readIndexThresholds(store.db, indexId)));
}

export async function getHorizons(
  { store }: Context,
  indexId: number,
  query: HistoryQuery,
): Promise<{ points: HorizonPoint[] }> {
  await getIndex(store.db, indexId);
  const points = await readHorizons(store.db, indexId, query);
  const times = points.map(({ at }) => at);
  const [gaps, breaks] = [findGaps(times), findBreaks(times, await readBreakTimes(store.db, indexId))];
  return {
    points: points.map((point, position) => ({
      ...point,
      startsSegment: gaps[position] === true || breaks[position] === true,
    })),
  };
}

export async function getTrend({ store }: Context, query: TrendQuery): Promise<{ points: TrendPoint[] }> {
  const server = query.serverId === undefined ? null : await getServer(store.db, query.serverId);
  return { points: await readTrend(store.db, server?.cluster.id ?? null, query) };
}

export async function listChangesBetween({ store }: Context, query: ChangeQuery): Promise<Page<IndexChange>> {
  if (query.serverId !== undefined) await getServer(store.db, query.serverId);
  return listChanges(store.db, query);
}

export function whyNotTimeable(index: WatchedIndex, { report, connection }: Server): string | null {
  if (index.droppedAt) return "This index has been dropped.";
  if (index.partitionCount !== null) return "A partitioned index has no pages. Time one of its partitions.";
  if (!isTimeable(index.accessMethod)) return "Only B-tree and hash indexes can be timed.";
  if (!index.isValid) return "An invalid index is never scanned.";
  // The report speaks for the connection's own database alone.
  const canStream =
    index.database === connection.database && report?.connected
      ? report.canStream
      : index.latest?.readPath === "stream";
  return canStream ? null : CANNOT_STREAM;
}

export async function getTimings({ store }: Context, indexId: number, query: HistoryQuery): Promise<Timings> {
  const index = await getIndex(store.db, indexId);
  const [server, stored, { rebuiltAts, brokenAts }] = await Promise.all([
    getServer(store.db, index.serverId),
    readPairs(store.db, indexId, query),
    readFileChanges(store.db, indexId, query.to),
  ]);
  const pairs = stored.map(judgePair);
  const timedAt = pairs.at(-1)?.measuredAt ?? "";
  const countedSince = [...brokenAts, ...rebuiltAts.filter((at) => at <= timedAt)].sort().at(-1) ?? null;
  return {
    pairs,
    summary: summarisePairs(pairs.filter(({ measuredAt }) => measuredAt >= (countedSince ?? ""))),
    countedSince,
    isRebuiltSince: pairs.length > 0 && rebuiltAts.some((at) => at > timedAt),
    unavailableReason: whyNotTimeable(index, server),
  };
}

export function whyNotProbeable(index: WatchedIndex): string | null {
  if (index.droppedAt) return "This index has been dropped.";
  if (index.accessMethod !== "btree") return ONLY_BTREES;
  if (index.partitionCount !== null) return "A partitioned index has no pages. Probe one of its partitions.";
  if (!index.isValid) return "An invalid index is never scanned.";
  if (!index.isWatched) return "This index's database is no longer watched.";
  return isScanned(index.bestSource) ? null : CANNOT_PROBE;
}

export async function getProbes({ store }: Context, indexId: number, query: HistoryQuery): Promise<Probes> {
  // The screen takes the last probe for the index as it is now.
  const brokenAt = (await readBreakTimes(store.db, indexId)).at(-1);
  const [index, all, [rebuiltAt]] = await Promise.all([
    getIndex(store.db, indexId),
    readProbes(store.db, indexId, query),
    readRebuildTimes(store.db, indexId, 1, brokenAt),
  ]);
  const probes = all.filter(({ measuredAt }) => measuredAt >= (brokenAt ?? ""));
  const probedAt = probes.at(-1)?.measuredAt;
  return {
    probes,
    isRebuiltSince: probedAt !== undefined && rebuiltAt !== undefined && rebuiltAt > probedAt,
    unavailableReason: whyNotProbeable(index),
  };
}
