import { labExportQuery, labRequestInput } from "../../lab/model/request.ts";
import type { LabApi } from "../../model/api.ts";
import { type EndpointsOf, endpoint } from "../../platform/http/endpoint.ts";
import { pageQuery } from "../../platform/model/paging.ts";

export const LAB_ENDPOINTS: EndpointsOf<LabApi> = {
  previewLabRun: endpoint("POST /lab-previews", "admin", "What a lab run would take", {
    body: labRequestInput,
    isBodyOptional: true,
  }),
  listLabRuns: endpoint("GET /lab-runs", "viewer", "List lab runs, newest first", { query: pageQuery }),
  startLabRun: endpoint("POST /lab-runs", "admin", "Start a lab run", {
    status: 202,
    body: labRequestInput,
    isBodyOptional: true,
  }),
  getLabRun: endpoint("GET /lab-runs/{id}", "viewer", "One lab run, with its cells and advice"),
  removeLabRun: endpoint("DELETE /lab-runs/{id}", "admin", "Remove a lab run"),
  getLabProgress: endpoint(
    "GET /lab-runs/{id}/progress",
    "viewer",
    "A lab run without its cells, for polling",
  ),
  cancelLabRun: endpoint("POST /lab-runs/{id}/cancel", "admin", "Stop a lab run"),
  resumeLabRun: endpoint("POST /lab-runs/{id}/resume", "admin", "Go on with the cells that wait", {
    status: 202,
  }),
  exportLabRun: endpoint("GET /lab-runs/{id}/export", "viewer", "A lab run as a file", {
    query: labExportQuery.transform(({ format }) => format),
    files: ["application/json", "text/csv", "text/markdown"],
  }),
};
