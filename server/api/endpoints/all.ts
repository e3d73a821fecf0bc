import type { HttpApi } from "../../model/api.ts";
import { type Endpoint, endpoint } from "../../platform/http/endpoint.ts";
import { ACCOUNT_ENDPOINTS } from "./accounts.ts";
import { ALERT_ENDPOINTS } from "./alerts.ts";
import { EXPORT_ENDPOINTS } from "./exports.ts";
import { FINDING_ENDPOINTS } from "./findings.ts";
import { INDEX_ENDPOINTS } from "./indexes.ts";
import { LAB_ENDPOINTS } from "./lab.ts";
import { MONITORING_ENDPOINTS } from "./monitoring.ts";
import { OPERATION_ENDPOINTS } from "./operations.ts";
import { RUN_ENDPOINTS } from "./runs.ts";
import { SERVER_ENDPOINTS } from "./servers.ts";
import { STORAGE_ENDPOINTS } from "./storage.ts";

const DESCRIPTION_ENDPOINTS = { describeApi: endpoint("GET /openapi.json", "viewer", "This document") };

/** By the heading under which the OpenAPI document lists them. */
export const ENDPOINT_GROUPS = {
  Servers: SERVER_ENDPOINTS,
  Runs: RUN_ENDPOINTS,
  Indexes: INDEX_ENDPOINTS,
  Findings: FINDING_ENDPOINTS,
  Operations: OPERATION_ENDPOINTS,
  Alerts: ALERT_ENDPOINTS,
  Lab: LAB_ENDPOINTS,
  Exports: EXPORT_ENDPOINTS,
  Accounts: ACCOUNT_ENDPOINTS,
  Installation: { ...STORAGE_ENDPOINTS, ...MONITORING_ENDPOINTS, ...DESCRIPTION_ENDPOINTS },
};

type Groups = typeof ENDPOINT_GROUPS;
type Names<Group> = Group extends unknown ? keyof Group : never;
export type UseCase = keyof HttpApi;

/** Indexing this by a use case that no group has fails to compile. */
export const ENDPOINTS: Record<Names<Groups[keyof Groups]>, Endpoint> = Object.assign(
  {},
  ...Object.values(ENDPOINT_GROUPS),
);

export function useCasesAt(path: string): UseCase[] {
  return (Object.keys(ENDPOINTS) as UseCase[]).filter((name) => ENDPOINTS[name].path === path);
}
