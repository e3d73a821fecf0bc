import type { AlertQuery } from "../alerts/model/alert.ts";
import type { DeliveryQuery } from "../alerts/model/channel.ts";
import type { AuditQuery } from "../audit/model.ts";
import type { FindingQuery } from "../findings/model/finding.ts";
import type { ChangeQuery, TrendQuery } from "../fleet/model/trend.ts";
import type { HistoryQuery } from "../history/model.ts";
import type { IndexQuery } from "../indexes/model.ts";
import type { OperationQuery } from "../maintenance/model/operation.ts";
import type { Download, StreamedDownload } from "../platform/model/download.ts";
import type { RunQuery } from "../runs/model.ts";

export const EXPORT_FORMATS = ["csv", "json"] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

/** A list's filters and order. An export is neither paged nor thinned. */
export type Filters<Query> = Omit<Query, "limit" | "offset" | "maxPoints">;

export type ExportQuery<Query = object> = Filters<Query> & { format: ExportFormat };

type Export<Query = object> = (query: ExportQuery<Query>) => Promise<StreamedDownload>;
type ExportOfOne<Query = object> = (id: number, query: ExportQuery<Query>) => Promise<StreamedDownload>;

/** Each gives all that matches, as the store held it at one moment. */
export interface ExportsApi {
  exportServers: Export;
  exportDatabases: ExportOfOne;
  /** The trend is worked out for `maxPoints` moments, so it has no rows of its own to give in full. */
  exportTrend(query: TrendQuery & ExportQuery): Promise<StreamedDownload>;
  exportChanges: Export<ChangeQuery>;
  exportRuns: Export<RunQuery>;

  exportIndexes: Export<IndexQuery>;
  exportTables: Export<IndexQuery>;
  exportHistory: ExportOfOne<HistoryQuery>;
  exportIndexEvents: ExportOfOne<HistoryQuery>;
  exportHorizons: ExportOfOne<HistoryQuery>;
  exportTimings: ExportOfOne<HistoryQuery>;
  exportProbes: ExportOfOne<HistoryQuery>;
  exportHistograms: ExportOfOne;
  exportPageMaps: ExportOfOne;

  exportFindings: Export<FindingQuery>;
  exportFindingEvents: ExportOfOne;
  exportOperations: Export<OperationQuery>;
  exportOperationSteps: ExportOfOne;
  exportPolicyPlan: ExportOfOne;
  exportAudit: Export<AuditQuery>;

  exportAlerts: Export<AlertQuery>;
  exportChannels: Export;
  exportDeliveries: Export<DeliveryQuery>;
  exportSilences: Export;
  exportLabRuns: Export;

  /** One HTML file that needs nothing else, made from the stored figures. */
  getServerReport(serverId: number): Promise<Download>;
}
