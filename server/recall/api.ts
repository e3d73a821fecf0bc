import { changesBetween } from "../audit/changes.ts";
import { audit } from "../audit/store.ts";
import { type Recall, searchSettingOf, settingInput } from "../catalog/model/recall.ts";
import { readBreakTimes } from "../catalog/store/continuity.ts";
import { locateIndex } from "../catalog/store/listings.ts";
import { getServer } from "../fleet/store/servers.ts";
import { seriesExport } from "../history/api.ts";
import { readRebuildTimes } from "../history/store/measurements.ts";
import type { WatchedIndex } from "../indexes/model.ts";
import { getIndex } from "../indexes/store/indexes.ts";
import { sheet } from "../platform/exports/sheet.ts";
import type { Call } from "../platform/feature.ts";
import { forOperator, forViewer } from "../platform/http/endpoint.ts";
import { Problem } from "../platform/model/problem.ts";
import { type HistoryQuery, historyQuery } from "../platform/model/series.ts";
import type { Run } from "../runs/model.ts";
import { queueRun } from "../runs/store/runs.ts";
import { ONLY_VECTOR_INDEXES } from "../sources/recall/measure.ts";
import { thresholdsChanged } from "../thresholds/feature.ts";
import {
  type RecallHistory,
  type SearchSettings,
  type SearchSettingsInput,
  searchSettingsInput,
} from "./model.ts";
import {
  readPartitionRecalls,
  readRecalls,
  readSearchSettings,
  SEARCH_SETTINGS_VERSION,
  saveApplicationSetting,
  vectorIndexIds,
} from "./store.ts";

/** By what is stored. The run checks again, on the server itself. */
function whyUnavailable(index: WatchedIndex): string | null {
  if (index.droppedAt) return "This index has been dropped.";
  if (!searchSettingOf(index)) return ONLY_VECTOR_INDEXES;
  if (!index.isValid) return "An invalid index is never searched.";
  return index.isWatched ? null : "This index's database is no longer watched.";
}

async function getRecall(
  { store: { db } }: Call,
  indexId: number,
  query: HistoryQuery,
): Promise<RecallHistory> {
  const index = await getIndex(db, indexId);
  const brokenAt = (await readBreakTimes(db, indexId)).at(-1);
  const [measurements, [latest = null], [rebuiltAt], partitions] = await Promise.all([
    readRecalls(db, indexId, query),
    // One from before a break in history is of another copy of the index.
    readRecalls(db, indexId, { from: brokenAt, maxPoints: 1 }),
    readRebuildTimes(db, indexId, 1, brokenAt),
    readPartitionRecalls(db, indexId),
  ]);
  const isRebuiltSince = latest !== null && rebuiltAt !== undefined && rebuiltAt > latest.measuredAt;
  return { measurements, latest, isRebuiltSince, partitions, unavailableReason: whyUnavailable(index) };
}

async function requestRecall({ store }: Call, indexId: number): Promise<Run> {
  const index = await getIndex(store.db, indexId);
  const reason = whyUnavailable(index);
  if (reason) throw new Problem("conflict", reason);
  const { serverId } = index;
  return store.db.$transaction((tx) =>
    queueRun(tx, { serverId, kind: "recall", trigger: "request", indexId }),
  );
}

async function requestServerRecall({ store }: Call, serverId: number): Promise<Run> {
  await getServer(store.db, serverId);
  if ((await vectorIndexIds(store.db, serverId)).length === 0)
    throw new Problem("conflict", "No valid HNSW or IVFFlat index is scanned through this server.", {
      fix: "Take a snapshot if one is new, or ask the cluster's scanned node.",
    });
  return store.db.$transaction((tx) =>
    queueRun(tx, { serverId, kind: "recall", trigger: "request", indexId: null }),
  );
}

async function getSearchSettings({ store }: Call, indexId: number): Promise<SearchSettings> {
  await locateIndex(store.db, indexId);
  return readSearchSettings(store.db, indexId);
}

function checkSetting(index: WatchedIndex, value: number | null): void {
  if (value === null) return;
  const setting = searchSettingOf(index);
  if (!setting) throw new Problem("conflict", ONLY_VECTOR_INDEXES);
  const message = settingInput(setting).safeParse(value).error?.issues[0]?.message;
  if (message) throw new Problem("invalid", message, { fields: { applicationSetting: message } });
}

async function setSearchSettings(
  call: Call,
  indexId: number,
  given: SearchSettingsInput,
): Promise<SearchSettings> {
  const { store, actor } = call;
  const index = await getIndex(store.db, indexId);
  const { serverId, schema, name } = index;
  checkSetting(index, given.applicationSetting);
  await store.db.$transaction(async (tx) => {
    const { applicationSetting } = await readSearchSettings(tx, indexId);
    await saveApplicationSetting(tx, indexId, given.applicationSetting);
    await audit(tx, {
      ...{ actor: actor.name, action: "change-search-settings", outcome: "succeeded" },
      ...{ serverId, subject: `${schema}.${name}`, changes: changesBetween({ applicationSetting }, given) },
    });
  });
  // It decides which point is held against the threshold.
  await thresholdsChanged.emit(call, serverId, ({ id, parentId }) => id === indexId || parentId === indexId);
  return readSearchSettings(store.db, indexId);
}

const RECALL = sheet<Recall>(
  "index-{id}-recall",
  `measuredAt recallPercent marginPoints settingName setting searchMs databaseSetting queryCount rowCount
  listSizeRatio pagesVisited pagesRead scanMs`,
);

const QUEUED = { status: 202, title: "Runs" } as const;

export const recallEndpoints = {
  requestRecall: forOperator(
    "POST /indexes/{id}/recall",
    "Queue a measurement of a vector index's recall",
    requestRecall,
    QUEUED,
  ),
  requestServerRecall: forOperator(
    "POST /servers/{id}/recall",
    "Queue the same for all of a server's vector indexes",
    requestServerRecall,
    QUEUED,
  ),
  getRecall: forViewer("GET /indexes/{id}/recall", "A vector index's measurements of recall", getRecall, {
    query: historyQuery,
  }),
  exportRecall: seriesExport(
    "GET /indexes/{id}/recall/export",
    "Export measurements of recall",
    RECALL,
    ({ store }, indexId, window) => readRecalls(store.db, indexId, window),
  ),
  getSearchSettings: forViewer(
    "GET /indexes/{id}/search-settings",
    "The ef_search or probes that is stated for the application",
    getSearchSettings,
    { versioned: SEARCH_SETTINGS_VERSION },
  ),
  setSearchSettings: forOperator(
    "PUT /indexes/{id}/search-settings",
    "State the application's ef_search or probes, which partitions inherit",
    setSearchSettings,
    { body: searchSettingsInput, versioned: SEARCH_SETTINGS_VERSION },
  ),
};
