import type { RunsApi } from "../../model/api.ts";
import { type EndpointsOf, endpoint } from "../../platform/http/endpoint.ts";
import { runQuery, snapshotRequestInput } from "../../runs/model.ts";

export const RUN_ENDPOINTS: EndpointsOf<RunsApi> = {
  requestSnapshot: endpoint(
    "POST /servers/{id}/snapshots",
    "operator",
    "Queue a snapshot, or get a like one that is under way",
    { status: 202, body: snapshotRequestInput, isBodyOptional: true },
  ),
  requestIndexSnapshot: endpoint(
    "POST /indexes/{id}/snapshots",
    "operator",
    "Queue a snapshot of one index",
    { status: 202, body: snapshotRequestInput, isBodyOptional: true },
  ),
  requestTiming: endpoint(
    "POST /indexes/{id}/timings",
    "operator",
    "Queue timing pairs, with streaming on and off",
    { status: 202 },
  ),
  requestProbe: endpoint("POST /indexes/{id}/probes", "operator", "Queue a range probe of a B-tree", {
    status: 202,
  }),
  listRuns: endpoint("GET /runs", "viewer", "List runs, newest first", { query: runQuery }),
  getRun: endpoint("GET /runs/{id}", "viewer", "One run, with its progress", { hasLongId: true }),
  cancelRun: endpoint("POST /runs/{id}/cancel", "operator", "Cancel a run", { hasLongId: true }),
};
