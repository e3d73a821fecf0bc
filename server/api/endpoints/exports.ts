import { z } from "zod";
import { alertQuery } from "../../alerts/model/alert.ts";
import { deliveryQuery } from "../../alerts/model/channel.ts";
import { auditQuery } from "../../audit/model.ts";
import { findingQuery } from "../../findings/model/finding.ts";
import { changeQuery, trendQuery } from "../../fleet/model/trend.ts";
import { historyQuery } from "../../history/model.ts";
import { indexQuery } from "../../indexes/model.ts";
import { operationQuery } from "../../maintenance/model/operation.ts";
import { EXPORT_FORMATS, type ExportQuery, type ExportsApi } from "../../model/exports-api.ts";
import { type EndpointsOf, endpoint } from "../../platform/http/endpoint.ts";
import { runQuery } from "../../runs/model.ts";

const format = z.enum(EXPORT_FORMATS, "Give csv or json.").default("json");
const files = ["text/csv", "application/json"];

/** Takes the list's own schema, with its checks across fields, so that the two cannot drift apart. */
function exportOf<List extends z.ZodObject>(
  list: List,
): { query: z.ZodType<ExportQuery<z.output<List>>>; files: string[] } {
  const { limit: _, offset: __, maxPoints: ___, ...filters } = list.shape;
  const checks = (list.def.checks ?? []) as z.core.$ZodCheck<object>[];
  const query: z.ZodType = z.object({ ...filters, format }).check(...checks);
  return { query: query as z.ZodType<ExportQuery<z.output<List>>>, files };
}

const WHOLE = { query: z.object({ format }), files };
const SERIES = exportOf(historyQuery);

export const EXPORT_ENDPOINTS: EndpointsOf<ExportsApi> = {
  exportServers: endpoint("GET /servers/export", "viewer", "Export the servers", WHOLE),
  exportDatabases: endpoint(
    "GET /servers/{id}/databases/export",
    "viewer",
    "Export a server's databases",
    WHOLE,
  ),
  exportTrend: endpoint("GET /trend/export", "viewer", "Export the totals over time", {
    query: trendQuery.safeExtend({ format }),
    files,
  }),
  exportChanges: endpoint("GET /changes/export", "viewer", "Export changes", exportOf(changeQuery)),
  exportRuns: endpoint("GET /runs/export", "viewer", "Export runs", exportOf(runQuery)),

  exportIndexes: endpoint("GET /indexes/export", "viewer", "Export indexes", exportOf(indexQuery)),
  exportTables: endpoint("GET /tables/export", "viewer", "Export totals by table", exportOf(indexQuery)),
  exportHistory: endpoint("GET /indexes/{id}/history/export", "viewer", "Export measurements", SERIES),
  exportIndexEvents: endpoint(
    "GET /indexes/{id}/events/export",
    "viewer",
    "Export an index's events",
    SERIES,
  ),
  exportHorizons: endpoint("GET /indexes/{id}/horizons/export", "viewer", "Export the xmin horizon", SERIES),
  exportTimings: endpoint("GET /indexes/{id}/timings/export", "viewer", "Export timing pairs", SERIES),
  exportProbes: endpoint("GET /indexes/{id}/probes/export", "viewer", "Export range probes", SERIES),
  exportHistograms: endpoint(
    "GET /indexes/{id}/histograms/export",
    "viewer",
    "Export density histograms",
    WHOLE,
  ),
  exportPageMaps: endpoint("GET /indexes/{id}/page-maps/export", "viewer", "Export page maps", WHOLE),

  exportFindings: endpoint("GET /findings/export", "viewer", "Export findings", exportOf(findingQuery)),
  exportFindingEvents: endpoint(
    "GET /findings/{id}/events/export",
    "viewer",
    "Export a finding's history",
    WHOLE,
  ),
  exportOperations: endpoint(
    "GET /operations/export",
    "viewer",
    "Export operations",
    exportOf(operationQuery),
  ),
  exportOperationSteps: endpoint(
    "GET /operations/{id}/steps/export",
    "viewer",
    "Export an operation's steps",
    WHOLE,
  ),
  exportPolicyPlan: endpoint(
    "GET /servers/{id}/policy-plan/export",
    "viewer",
    "Export what a policy would rebuild",
    WHOLE,
  ),
  exportAudit: endpoint("GET /audit/export", "viewer", "Export the audit log", exportOf(auditQuery)),

  exportAlerts: endpoint("GET /alerts/export", "viewer", "Export alerts", exportOf(alertQuery)),
  exportChannels: endpoint("GET /alert-channels/export", "viewer", "Export the channels", WHOLE),
  exportDeliveries: endpoint(
    "GET /alert-deliveries/export",
    "viewer",
    "Export deliveries",
    exportOf(deliveryQuery),
  ),
  exportSilences: endpoint("GET /alert-silences/export", "viewer", "Export the silences in force", WHOLE),
  exportLabRuns: endpoint("GET /lab-runs/export", "viewer", "Export the list of lab runs", WHOLE),

  getServerReport: endpoint("GET /servers/{id}/report", "viewer", "A report of a server, as one HTML file", {
    files: ["text/html"],
  }),
};
