import { auditQuery } from "../../audit/model.ts";
import { operationQuery, operationRequestInput } from "../../maintenance/model/operation.ts";
import { maintenanceInput, pauseInput } from "../../maintenance/model/settings.ts";
import type { OperationsApi } from "../../model/operations-api.ts";
import { type EndpointsOf, endpoint } from "../../platform/http/endpoint.ts";

export const OPERATION_ENDPOINTS: EndpointsOf<OperationsApi> = {
  previewOperation: endpoint(
    "POST /indexes/{id}/operation-previews",
    "operator",
    "Measure an index and run the safety checks, changing nothing",
    { body: operationRequestInput, isBodyOptional: true },
  ),
  requestOperation: endpoint(
    "POST /indexes/{id}/operations",
    "operator",
    "Queue a guarded rebuild or another operation",
    { status: 202, body: operationRequestInput },
  ),
  listOperations: endpoint("GET /operations", "viewer", "List operations, newest first", {
    query: operationQuery,
  }),
  getOperation: endpoint("GET /operations/{id}", "viewer", "One operation, with its progress and outcome"),
  cancelOperation: endpoint("POST /operations/{id}/cancel", "operator", "Cancel an operation"),
  getMaintenance: endpoint("GET /servers/{id}/maintenance", "viewer", "A server's maintenance settings"),
  setMaintenance: endpoint(
    "PUT /servers/{id}/maintenance",
    "admin",
    "Replace a server's maintenance settings",
    { body: maintenanceInput },
  ),
  getPolicyPlan: endpoint(
    "GET /servers/{id}/policy-plan",
    "viewer",
    "What a server's policy would rebuild next",
  ),
  getMaintenancePause: endpoint("GET /maintenance-pause", "viewer", "Whether all maintenance is paused"),
  setMaintenancePause: endpoint("PUT /maintenance-pause", "operator", "Pause or resume all maintenance", {
    body: pauseInput.transform(({ paused }) => paused),
  }),
  listAudit: endpoint("GET /audit", "viewer", "The audit log, newest first", { query: auditQuery }),
};
