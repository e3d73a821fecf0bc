import { connectionTestInput, newServerInput, serverChangeInput } from "../../clusters/model/settings.ts";
import { changeQuery, trendQuery } from "../../fleet/model/trend.ts";
import type { ServersApi } from "../../model/api.ts";
import { connectionStringInput } from "../../platform/connections/model.ts";
import { type EndpointsOf, endpoint } from "../../platform/http/endpoint.ts";
import { pageQuery } from "../../platform/model/paging.ts";

export const SERVER_ENDPOINTS: EndpointsOf<ServersApi> = {
  getFleetTotals: endpoint(
    "GET /fleet",
    "viewer",
    "Totals over all servers, with the space that rebuilds gave back",
  ),
  getTrend: endpoint("GET /trend", "viewer", "The totals over time", { query: trendQuery }),
  listChanges: endpoint(
    "GET /changes",
    "viewer",
    "The indexes that changed between two dates, the largest changes first",
    { query: changeQuery },
  ),
  listServers: endpoint("GET /servers", "viewer", "List servers", { query: pageQuery }),
  addServer: endpoint("POST /servers", "admin", "Add a server, and start its first snapshot", {
    status: 201,
    body: newServerInput,
  }),
  getServer: endpoint("GET /servers/{id}", "viewer", "One server"),
  changeServer: endpoint("PATCH /servers/{id}", "admin", "Edit or pause a server", {
    body: serverChangeInput,
  }),
  removeServer: endpoint(
    "DELETE /servers/{id}",
    "admin",
    "Remove a server. The last of a cluster takes the history with it",
  ),
  splitServer: endpoint(
    "POST /servers/{id}/split",
    "admin",
    "Give a restored copy a cluster and a history of its own",
  ),
  listDatabases: endpoint(
    "GET /servers/{id}/databases",
    "viewer",
    "A server's databases, each with its source and totals",
    { query: pageQuery },
  ),
  testServer: endpoint("POST /servers/{id}/test", "operator", "Test a stored connection"),
  testConnection: endpoint("POST /connection-tests", "admin", "Test a connection without storing it", {
    body: connectionTestInput,
  }),
  readConnectionString: endpoint(
    "POST /connection-strings",
    "admin",
    "The fields that a connection string names",
    { body: connectionStringInput.transform(({ text }) => text) },
  ),
  getDemo: endpoint("GET /demo", "viewer", "The demo's state"),
  startDemo: endpoint("POST /demo", "admin", "Start the demo", { status: 202 }),
};
