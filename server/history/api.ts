import type { MeasuredLayout } from "../catalog/model/figures.ts";
import { readBreakTimes } from "../catalog/store/continuity.ts";
import { locateIndex } from "../catalog/store/listings.ts";
import { type Export, exportEndpoint, filtersOf } from "../platform/exports/endpoints.ts";
import { everyWindow } from "../platform/exports/file.ts";
import type { Sheet } from "../platform/exports/sheet.ts";
import type { Call } from "../platform/feature.ts";
import { forViewer } from "../platform/http/endpoint.ts";
import { type HistoryQuery, historyQuery } from "../platform/model/series.ts";
import type { History, HorizonPoint } from "./model.ts";
import { findBreaks, findGaps, markSegments } from "./segments.ts";
import {
  HISTOGRAMS,
  HISTORY,
  HORIZON_POINTS,
  histogramSteps,
  INDEX_EVENTS,
  PAGE_MAPS,
  pageMapCells,
} from "./sheets.ts";
import { readHorizons } from "./store/horizons.ts";
import { readLayouts } from "./store/layouts.ts";
import { readEvents, readHistory } from "./store/measurements.ts";

async function getHistory({ store }: Call, indexId: number, query: HistoryQuery): Promise<History> {
  const [, points, events, breakTimes] = await Promise.all([
    locateIndex(store.db, indexId),
    readHistory(store.db, indexId, query),
    readEvents(store.db, indexId, query),
    readBreakTimes(store.db, indexId),
  ]);
  const total = points.reduce((sum, { summary }) => sum + (summary?.count ?? 1), 0);
  return { points: markSegments(points, breakTimes), total, events };
}

async function listLayouts({ store }: Call, indexId: number): Promise<{ layouts: MeasuredLayout[] }> {
  await locateIndex(store.db, indexId);
  return { layouts: await readLayouts(store.db, indexId) };
}

async function getHorizons(
  { store }: Call,
  indexId: number,
  query: HistoryQuery,
): Promise<{ points: HorizonPoint[] }> {
  await locateIndex(store.db, indexId);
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

/** Exports an index's series in full, a week at a time. */
export function seriesExport<Item>(
  route: `GET /indexes/{id}/${string}/export`,
  summary: string,
  sheet: Sheet<Item>,
  read: (frozen: Call, indexId: number, window: HistoryQuery) => Promise<Item[]>,
): Export {
  return exportEndpoint(
    route,
    summary,
    sheet,
    async (frozen, indexId, range) => {
      const { firstSeenAt } = await locateIndex(frozen.store.db, indexId);
      return everyWindow(range, firstSeenAt.toISOString(), (window) => read(frozen, indexId, window));
    },
    filtersOf(historyQuery),
  );
}

export const historyEndpoints = {
  getHistory: forViewer("GET /indexes/{id}/history", "An index's measurements and events", getHistory, {
    query: historyQuery,
  }),
  listLayouts: forViewer(
    "GET /indexes/{id}/layouts",
    "A B-tree's density histograms and page maps, oldest first",
    listLayouts,
  ),
  getHorizons: forViewer(
    "GET /indexes/{id}/horizons",
    "The xmin horizon of an index's database",
    getHorizons,
    { query: historyQuery },
  ),
  exportHistory: seriesExport(
    "GET /indexes/{id}/history/export",
    "Export measurements",
    HISTORY,
    async (...given) => (await getHistory(...given)).points.map(({ startsSegment: _, ...point }) => point),
  ),
  exportIndexEvents: seriesExport(
    "GET /indexes/{id}/events/export",
    "Export an index's events",
    INDEX_EVENTS,
    async (...given) => (await getHistory(...given)).events,
  ),
  exportHorizons: seriesExport(
    "GET /indexes/{id}/horizons/export",
    "Export the xmin horizon",
    HORIZON_POINTS,
    async (...given) => (await getHorizons(...given)).points,
  ),
  exportHistograms: exportEndpoint(
    "GET /indexes/{id}/histograms/export",
    "Export density histograms",
    HISTOGRAMS,
    async (frozen, id) => [(await listLayouts(frozen, id)).layouts.flatMap(histogramSteps)],
  ),
  exportPageMaps: exportEndpoint(
    "GET /indexes/{id}/page-maps/export",
    "Export page maps",
    PAGE_MAPS,
    async (frozen, id) => [(await listLayouts(frozen, id)).layouts.flatMap(pageMapCells)],
  ),
};
