import { alertsApi } from "../../alerts/api/alerts.ts";
import { ALERTS, CHANNELS, DELIVERIES, SILENCES } from "../../alerts/api/sheets.ts";
import type { AlertQuery } from "../../alerts/model/alert.ts";
import type { DeliveryQuery } from "../../alerts/model/channel.ts";
import type { AuditQuery } from "../../audit/model.ts";
import { listDatabases } from "../../catalog/store/databases.ts";
import { listMatchingFindings } from "../../findings/api.ts";
import { getFinding } from "../../findings/store/findings.ts";
import { CHANGES, DATABASES, LAB_RUNS, RUNS, SERVERS, TREND } from "../../fleet/sheets.ts";
import { getServer, listServers } from "../../fleet/store/servers.ts";
import {
  getHistory,
  getHorizons,
  getProbes,
  getTimings,
  getTrend,
  listChangesBetween,
  listLayouts,
} from "../../history/api.ts";
import type { HistoryQuery } from "../../history/model.ts";
import { histogramSteps, pageMapCells } from "../../history/sheets.ts";
import {
  HISTOGRAMS,
  HISTORY,
  HORIZONS,
  INDEX_EVENTS,
  INDEXES,
  PAGE_MAPS,
  PROBES,
  TABLES,
  TIMINGS,
} from "../../indexes/api.ts";
import type { IndexQuery } from "../../indexes/model.ts";
import { getIndex, listIndexes } from "../../indexes/store/indexes.ts";
import { listTables } from "../../indexes/store/tables.ts";
import { listLabRuns } from "../../lab/store.ts";
import { operationsApi } from "../../maintenance/api.ts";
import type { OperationQuery } from "../../maintenance/model/operation.ts";
import {
  AUDIT,
  FINDING_EVENTS,
  FINDINGS,
  OPERATIONS,
  POLICY_CHOICES,
  STEPS,
} from "../../maintenance/sheets.ts";
import type { ExportQuery, ExportsApi } from "../../model/exports-api.ts";
import { everyPage, everyWindow } from "../../platform/exports/batches.ts";
import { type Batches, exportFile, stampedFileName } from "../../platform/exports/export-file.ts";
import { fewAtOnce } from "../../platform/exports/few-at-once.ts";
import type { Sheet } from "../../platform/exports/sheet.ts";
import type { Actor } from "../../platform/model/access.ts";
import type { StreamedDownload } from "../../platform/model/download.ts";
import type { Page, PageQuery } from "../../platform/model/paging.ts";
import { withFrozenStore } from "../../platform/store/frozen-store.ts";
import { readReportFacts } from "../../report/facts.ts";
import { reportPage } from "../../report/page.ts";
import { listMatchingRuns } from "../../runs/api.ts";
import { listFindingEvents } from "../../store/finding-events.ts";
import type { Context } from "../context.ts";

/** Each holds one of the store's connections, which pages and snapshots need too. */
const inTurn = fewAtOnce(3);

export function exportsApi(context: Context, actor: Actor): ExportsApi {
  function whileFrozen<Result>(work: (frozen: Context) => Promise<Result>): Promise<Result> {
    const { store, signal } = context;
    return inTurn(
      () => withFrozenStore(store, (frozen) => work({ ...context, store: frozen }), signal),
      signal,
    );
  }

  function file<Item>(
    subject: string,
    { format }: ExportQuery,
    sheet: Sheet<Item>,
    read: (frozen: Context) => Promise<Batches<Item>>,
  ): Promise<StreamedDownload> {
    return whileFrozen(async (frozen) => exportFile(subject, format, sheet, await read(frozen)));
  }

  function list<Item, Query extends PageQuery>(
    subject: string,
    sheet: Sheet<Item>,
    read: (frozen: Context, query: Query) => Promise<Page<Item>>,
  ): (query: ExportQuery<Query>) => Promise<StreamedDownload> {
    return ({ format, ...filters }) =>
      file(subject, { format }, sheet, async (frozen) =>
        everyPage((page) => read(frozen, { ...filters, ...page } as unknown as Query)),
      );
  }

  function series<Item>(
    subject: string,
    sheet: Sheet<Item>,
    read: (frozen: Context, indexId: number, window: HistoryQuery) => Promise<Item[]>,
  ): ExportsApi["exportHistory"] {
    return (indexId, query) =>
      file(`index-${indexId}-${subject}`, query, sheet, async (frozen) => {
        const { firstSeenAt } = await getIndex(frozen.store.db, indexId);
        return everyWindow(query, firstSeenAt, (window) => read(frozen, indexId, window));
      });
  }

  /** For what is short enough to be read at once. */
  function part<Item>(
    owner: string,
    subject: string,
    sheet: Sheet<Item>,
    read: (frozen: Context, id: number) => Promise<Item[]>,
  ): (id: number, query: ExportQuery) => Promise<StreamedDownload> {
    return (id, query) =>
      file(`${owner}-${id}-${subject}`, query, sheet, async (frozen) => [await read(frozen, id)]);
  }

  return {
    exportServers: list("servers", SERVERS, ({ store }, query) => listServers(store.db, query)),
    exportDatabases: (serverId, query) =>
      file(`server-${serverId}-databases`, query, DATABASES, async ({ store }) => {
        const { cluster } = await getServer(store.db, serverId);
        return everyPage((page) => listDatabases(store.db, cluster.id, page));
      }),
    exportTrend: (query) =>
      file("trend", query, TREND, async (frozen) => [(await getTrend(frozen, query)).points]),
    exportChanges: list("changes", CHANGES, listChangesBetween),
    exportRuns: list("runs", RUNS, listMatchingRuns),

    exportIndexes: list("indexes", INDEXES, ({ store }, query: IndexQuery) => listIndexes(store.db, query)),
    exportTables: list("tables", TABLES, async ({ store }, query: IndexQuery) => {
      const page = await listTables(store.db, query);
      return { ...page, items: page.items.map(({ indexes: _, ...totals }) => totals) };
    }),
    exportHistory: series("history", HISTORY, async (...given) =>
      (await getHistory(...given)).points.map(({ startsSegment: _, ...point }) => point),
    ),
    exportIndexEvents: series(
      "events",
      INDEX_EVENTS,
      async (...given) => (await getHistory(...given)).events,
    ),
    exportHorizons: series("horizons", HORIZONS, async (...given) => (await getHorizons(...given)).points),
    exportTimings: series("timings", TIMINGS, async (...given) => (await getTimings(...given)).pairs),
    exportProbes: series("probes", PROBES, async (...given) => (await getProbes(...given)).probes),
    exportHistograms: part("index", "histograms", HISTOGRAMS, async (...given) =>
      (await listLayouts(...given)).layouts.flatMap(histogramSteps),
    ),
    exportPageMaps: part("index", "page-maps", PAGE_MAPS, async (...given) =>
      (await listLayouts(...given)).layouts.flatMap(pageMapCells),
    ),

    exportFindings: list("findings", FINDINGS, listMatchingFindings),
    exportFindingEvents: (findingId, query) =>
      file(`finding-${findingId}-events`, query, FINDING_EVENTS, async ({ store }) => {
        await getFinding(store.db, findingId);
        return everyPage((page) => listFindingEvents(store.db, findingId, page));
      }),
    exportOperations: list("operations", OPERATIONS, (frozen, query: OperationQuery) =>
      operationsApi(frozen, actor).listOperations(query),
    ),
    exportOperationSteps: part(
      "operation",
      "steps",
      STEPS,
      async (frozen, id) => (await operationsApi(frozen, actor).getOperation(id)).preview?.steps ?? [],
    ),
    exportPolicyPlan: part(
      "server",
      "policy-plan",
      POLICY_CHOICES,
      async (frozen, id) => (await operationsApi(frozen, actor).getPolicyPlan(id)).choices,
    ),
    exportAudit: list("audit", AUDIT, (frozen, query: AuditQuery) =>
      operationsApi(frozen, actor).listAudit(query),
    ),

    exportAlerts: list("alerts", ALERTS, (frozen, query: AlertQuery) =>
      alertsApi(frozen, actor).listAlerts(query),
    ),
    exportChannels: list("channels", CHANNELS, (frozen, query) =>
      alertsApi(frozen, actor).listChannels(query),
    ),
    exportDeliveries: list("deliveries", DELIVERIES, (frozen, query: DeliveryQuery) =>
      alertsApi(frozen, actor).listDeliveries(query),
    ),
    exportSilences: list("silences", SILENCES, (frozen, query) =>
      alertsApi(frozen, actor).listSilences(query),
    ),
    exportLabRuns: list("lab-runs", LAB_RUNS, ({ store }, query) => listLabRuns(store.db, query)),

    async getServerReport(serverId) {
      const facts = await whileFrozen((frozen) => readReportFacts(frozen, actor, serverId));
      const fileName = stampedFileName(`server-${serverId}-report`, "html", new Date(facts.nowMs));
      return { fileName, mediaType: "text/html", text: reportPage(facts) };
    },
  };
}
