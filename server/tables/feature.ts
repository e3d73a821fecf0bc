import type { TableHistory } from "../history/model.ts";
import { readTableHistory } from "../history/store/tables.ts";
import { exportEndpoint, filtersOf, listExport } from "../platform/exports/endpoints.ts";
import { everyWindow } from "../platform/exports/file.ts";
import type { Call, Feature } from "../platform/feature.ts";
import { forViewer } from "../platform/http/endpoint.ts";
import { type Page, pageQuery } from "../platform/model/paging.ts";
import { type HistoryQuery, historyQuery } from "../platform/model/series.ts";
import { type MeasuredTable, type TableQuery, tableQuery } from "./model.ts";
import { TABLE_HISTORY, TABLE_SPACE } from "./sheets.ts";
import { readTableActivity } from "./store/activity.ts";
import { getTable, listPartitions, readFirstSeenAt } from "./store/details.ts";
import { listMeasuredTables } from "./store/list.ts";

const tablePage = ({ store }: Call, query: TableQuery): Promise<Page<MeasuredTable>> =>
  listMeasuredTables(store.db, query);

async function getTableHistory({ store }: Call, tableId: number, query: HistoryQuery): Promise<TableHistory> {
  await readFirstSeenAt(store.db, tableId);
  return readTableHistory(store.db, tableId, query);
}

export const tables = {
  title: "Indexes",
  endpoints: {
    listTableSpace: forViewer("GET /tables/space", "List tables, with their own size and bloat", tablePage, {
      query: tableQuery,
    }),
    getTable: forViewer(
      "GET /tables/{id}",
      "One table, with its latest measurement, its indexes and their columns",
      ({ store }, id) => getTable(store.db, id),
    ),
    listTablePartitions: forViewer(
      "GET /tables/{id}/partitions",
      "A table's partitions, those with the most bloat in themselves and their indexes first",
      ({ store }, id, query) => listPartitions(store.db, id, query),
      { query: pageQuery },
    ),
    getTableHistory: forViewer(
      "GET /tables/{id}/history",
      "A table's measurements and rewrites",
      getTableHistory,
      {
        query: historyQuery,
      },
    ),
    getTableActivity: forViewer(
      "GET /tables/{id}/activity",
      "A table's sequential scans, index scans, writes and HOT updates over time",
      ({ store }, id, query) => readTableActivity(store.db, id, query),
      { query: historyQuery },
    ),
    exportTableSpace: listExport(
      "GET /tables/space/export",
      "Export tables' size and bloat",
      TABLE_SPACE,
      tablePage,
      tableQuery,
    ),
    exportTableHistory: exportEndpoint(
      "GET /tables/{id}/history/export",
      "Export a table's measurements",
      TABLE_HISTORY,
      async ({ store }, tableId, range) =>
        everyWindow(range, await readFirstSeenAt(store.db, tableId), async (window) => {
          const { points } = await readTableHistory(store.db, tableId, window);
          return points.map(({ startsSegment: _, ...point }) => point);
        }),
      filtersOf(historyQuery),
    ),
  },
} satisfies Feature;
