import type { AccountsApi, SessionApi } from "../accounts/model.ts";
import type { HorizonPoint } from "../catalog/model/horizon.ts";
import type { MeasuredLayout } from "../catalog/model/layout.ts";
import type {
  ConnectionReport,
  ConnectionTestRequest,
  NewServer,
  Server,
  ServerChange,
} from "../clusters/model/settings.ts";
import type { DemoStatus } from "../demo/model.ts";
import type {
  Finding,
  FindingChange,
  FindingCounts,
  FindingQuery,
  FindingWithHistory,
} from "../findings/model/finding.ts";
import type { ChangeQuery, IndexChange, TrendPoint, TrendQuery } from "../fleet/model/trend.ts";
import type { Forecast } from "../forecast/model.ts";
import type { History, HistoryQuery } from "../history/model.ts";
import type { IndexQuery, WatchedIndex, WatchedTable } from "../indexes/model.ts";
import type { LabExportFormat, LabRequest } from "../lab/model/request.ts";
import type { LabPreview, LabRun, LabRunSummary } from "../lab/model/run.ts";
import type { Connection } from "../platform/connections/model.ts";
import type { Download } from "../platform/model/download.ts";
import type { Page, PageQuery } from "../platform/model/paging.ts";
import type { Probes } from "../probes/model.ts";
import type { Run, RunQuery, SnapshotRequest } from "../runs/model.ts";
import type { ThresholdOverrides, ThresholdSettings } from "../thresholds/model.ts";
import type { Timings } from "../timings/model.ts";
import type { AlertsApi } from "./alerts-api.ts";
import type { WatchedDatabase } from "./database.ts";
import type { ExportsApi } from "./exports-api.ts";
import type { MonitoringApi } from "./monitoring-api.ts";
import type { OperationsApi } from "./operations-api.ts";
import type { StorageApi } from "./storage-api.ts";

export interface FleetTotals {
  serverCount: number;
  /** Null until some snapshot has listed indexes. */
  indexCount: number | null;
  sizeBytes: number | null;
  reclaimableBytes: number | null;
  /** Indexes whose last attempt gave no page figures. */
  skippedCount: number | null;
  /** Indexes whose figures are only an estimate, and valid B-trees whose gain is unknown. */
  estimatedCount: number;
  unpredictedCount: number;
  findingCounts: FindingCounts;
  /** What Leafwatch's own rebuilds have given back, and how many took effect. */
  reclaimedBytes: number;
  rebuildCount: number;
}

export interface ServersApi {
  getFleetTotals(): Promise<FleetTotals>;
  getTrend(query: TrendQuery): Promise<{ points: TrendPoint[] }>;
  /** The largest changes first. */
  listChanges(query: ChangeQuery): Promise<Page<IndexChange>>;

  listServers(query: PageQuery): Promise<Page<Server>>;
  getServer(serverId: number): Promise<Server>;
  /** Saves the server whether or not it can be reached. The first snapshot starts at once. */
  addServer(server: NewServer): Promise<Server>;
  changeServer(serverId: number, change: ServerChange): Promise<Server>;
  /** The history goes with the last server of its cluster. */
  removeServer(serverId: number): Promise<void>;
  /** Gives a restored copy a cluster and a history of its own. The history so far stays with the others. */
  splitServer(serverId: number): Promise<Server>;
  listDatabases(serverId: number, query: PageQuery): Promise<Page<WatchedDatabase>>;
  testServer(serverId: number): Promise<ConnectionReport>;
  testConnection(request: ConnectionTestRequest): Promise<ConnectionReport>;
  /** The fields that a pasted connection string names. It reads no file and no variable. */
  readConnectionString(text: string): Promise<Partial<Connection>>;

  getDemo(): Promise<DemoStatus>;
  /** Returns at once; poll `getDemo`. Removing the demo's server stops and deletes the demo. */
  startDemo(): Promise<DemoStatus>;
}

export interface RunsApi {
  /** Gives the like snapshot that is already queued or running, if there is one. */
  requestSnapshot(serverId: number, request?: SnapshotRequest): Promise<Run>;
  /** A snapshot of one index. */
  requestIndexSnapshot(indexId: number, request?: SnapshotRequest): Promise<Run>;
  requestTiming(indexId: number): Promise<Run>;
  /** What a range scan reads of a B-tree, now and after a rebuild. */
  requestProbe(indexId: number): Promise<Run>;
  listRuns(query: RunQuery): Promise<Page<Run>>;
  getRun(runId: number): Promise<Run>;
  cancelRun(runId: number): Promise<Run>;
}

export interface IndexesApi {
  listIndexes(query: IndexQuery): Promise<Page<WatchedIndex>>;
  /** The same indexes, grouped by table. It is the tables that are sorted and paged. */
  listTables(query: IndexQuery): Promise<Page<WatchedTable>>;
  getIndex(indexId: number): Promise<WatchedIndex>;
  getHistory(indexId: number, query: HistoryQuery): Promise<History>;
  /** Oldest first. Older ones are kept further apart, and a tiny index has only its newest. */
  listLayouts(indexId: number): Promise<{ layouts: MeasuredLayout[] }>;
  getForecast(indexId: number): Promise<Forecast>;
  /** The xmin horizon of the index's database. Beyond `maxPoints`, the oldest of each equal stretch of time. */
  getHorizons(indexId: number, query: HistoryQuery): Promise<{ points: HorizonPoint[] }>;
  getTimings(indexId: number, query: HistoryQuery): Promise<Timings>;
  getProbes(indexId: number, query: HistoryQuery): Promise<Probes>;
}

export interface FindingsApi {
  listFindings(query: FindingQuery): Promise<Page<Finding>>;
  getFinding(findingId: number): Promise<FindingWithHistory>;
  changeFinding(findingId: number, change: FindingChange): Promise<FindingWithHistory>;
  /** A server's thresholds are its cluster's. Setting any judges the stored figures again at once. */
  getServerThresholds(serverId: number): Promise<ThresholdSettings>;
  setServerThresholds(serverId: number, own: ThresholdOverrides): Promise<ThresholdSettings>;
  getIndexThresholds(indexId: number): Promise<ThresholdSettings>;
  setIndexThresholds(indexId: number, own: ThresholdOverrides): Promise<ThresholdSettings>;
}

export interface LabApi {
  previewLabRun(request: LabRequest): Promise<LabPreview>;
  /** Returns at once; poll `getLabRun`. It runs in this process, and one at a time. */
  startLabRun(request: LabRequest): Promise<LabRun>;
  /** Newest first. */
  listLabRuns(query: PageQuery): Promise<Page<LabRunSummary>>;
  getLabRun(labRunId: number): Promise<LabRun>;
  /** The same without its cells, and cheap enough to poll while it measures. */
  getLabProgress(labRunId: number): Promise<LabRunSummary>;
  cancelLabRun(labRunId: number): Promise<LabRun>;
  /** Goes on with the cells that are waiting or were skipped. */
  resumeLabRun(labRunId: number): Promise<LabRun>;
  removeLabRun(labRunId: number): Promise<void>;
  exportLabRun(labRunId: number, format: LabExportFormat): Promise<Download>;
}

export interface DescriptionApi {
  /** The OpenAPI document. */
  describeApi(): Promise<object>;
}

/** The use cases, on behalf of one actor. Each throws a `Problem` for what a user can put right. */
export interface Api
  extends ServersApi,
    RunsApi,
    IndexesApi,
    FindingsApi,
    LabApi,
    OperationsApi,
    AlertsApi,
    AccountsApi,
    ExportsApi,
    StorageApi,
    MonitoringApi,
    DescriptionApi {}

export type HttpApi = Api & SessionApi;

type Json<Answer> = [Answer] extends [Promise<{ mediaType: string }> | Promise<void>]
  ? null
  : Awaited<Answer>;

/** What each use case answers in JSON. The build turns this into the OpenAPI document's schemas. */
export type Answers = { [Name in keyof HttpApi]: Json<ReturnType<HttpApi[Name]>> };
