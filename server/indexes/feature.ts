import { NO_FIGURES } from "../catalog/model/figures.ts";
import { LAST_FIGURES, MAIN_FIGURES, RAW_FIGURES } from "../history/sheets.ts";
import { listExport } from "../platform/exports/endpoints.ts";
import { fieldsOf, sheet } from "../platform/exports/sheet.ts";
import type { Call, Feature } from "../platform/feature.ts";
import { forViewer } from "../platform/http/endpoint.ts";
import type { Page } from "../platform/model/paging.ts";
import {
  droppableQuery,
  type IndexQuery,
  indexCountQuery,
  indexQuery,
  type WatchedIndex,
  type WatchedTable,
} from "./model.ts";
import { getIndex, listIndexes } from "./store/indexes.ts";
import { listTables } from "./store/tables.ts";
import { countIndexes, sumDroppable } from "./store/totals.ts";

const INDEXES = sheet<WatchedIndex>(
  "indexes",
  `id serverId serverName database schema name tableSchema table accessMethod ${MAIN_FIGURES} skipReason findings
  scanCount entriesRead observedSince lastUsedAt isUnique isPrimary isValid fillFactorPercent partitionCount parentId
  parentName firstSeenAt unchangedAt droppedAt definition ${RAW_FIGURES} ${LAST_FIGURES.join(" ")}`,
  ({ latest, usage, parent, findings }) => ({
    ...(latest ?? { ...NO_FIGURES, measuredAt: null }),
    ...fieldsOf(usage, ["scanCount", "entriesRead", "observedSince", "lastUsedAt"]),
    ...fieldsOf(parent, ["id", "name"], "parent"),
    findings: findings.map(({ kind, severity }) => `${kind} (${severity})`).join(", "),
  }),
);

/** Without the first few indexes that the list shows under each: those would pass for all of them. */
type TableTotals = Omit<WatchedTable, "indexes">;

const TABLES = sheet<TableTotals>(
  "tables",
  `serverId serverName database tableSchema table isPartitioned indexCount sizeBytes reclaimableBytes
  leafDensityPercent leafFragmentationPercent scanMs scanCount isDensityImplied`,
);

const indexPage = ({ store }: Call, query: IndexQuery): Promise<Page<WatchedIndex>> =>
  listIndexes(store.db, query);

const indexEndpoints = {
  listIndexes: forViewer("GET /indexes", "List indexes", indexPage, { query: indexQuery }),
  listTables: forViewer(
    "GET /tables",
    "The same indexes, grouped by table",
    ({ store }, query) => listTables(store.db, query),
    { query: indexQuery },
  ),
  countIndexes: forViewer(
    "GET /indexes/counts",
    "Count the indexes of a list, and its empty ones",
    ({ store }, query) => countIndexes(store.db, query),
    { query: indexCountQuery },
  ),
  sumDroppable: forViewer(
    "GET /indexes/droppable",
    "The space of the indexes that open findings advise dropping",
    ({ store }, query) => sumDroppable(store.db, query),
    { query: droppableQuery },
  ),
  getIndex: forViewer("GET /indexes/{id}", "One index, with its latest measurement", ({ store }, id) =>
    getIndex(store.db, id),
  ),
  exportIndexes: listExport("GET /indexes/export", "Export indexes", INDEXES, indexPage, indexQuery),
  exportTables: listExport(
    "GET /tables/export",
    "Export totals by table",
    TABLES,
    async ({ store }, query) => {
      const page = await listTables(store.db, query);
      return { ...page, items: page.items.map(({ indexes: _, ...totals }) => totals) };
    },
    indexQuery,
  ),
};

export const indexes = {
  title: "Indexes",
  endpoints: indexEndpoints,
} satisfies Feature;
