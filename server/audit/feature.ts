import { listExport } from "../platform/exports/endpoints.ts";
import { sheet } from "../platform/exports/sheet.ts";
import type { Call, Feature } from "../platform/feature.ts";
import { forViewer } from "../platform/http/endpoint.ts";
import type { Page } from "../platform/model/paging.ts";
import { type AuditEntry, type AuditQuery, auditQuery } from "./model.ts";
import { listAudit, readAuditChoices } from "./store.ts";

const AUDIT = sheet<AuditEntry>(
  "audit",
  "id at actor action subject outcome detail statement serverId serverName operationId summary changes count",
);

const list = ({ store, actor }: Call, query: AuditQuery): Promise<Page<AuditEntry>> =>
  listAudit(store.db, actor.role, query);

const endpoints = {
  listAudit: forViewer(
    "GET /audit",
    "The audit log, newest first. Only admins get its entries about accounts",
    list,
    { query: auditQuery },
  ),
  getAuditChoices: forViewer(
    "GET /audit/choices",
    "The people and actions that the audit log can be filtered by",
    ({ store, actor }) => readAuditChoices(store.db, actor.role),
  ),
  exportAudit: listExport("GET /audit/export", "Export the audit log", AUDIT, list, auditQuery),
};

export const audit = {
  title: "Operations",
  endpoints,
  retention: {
    // The log is evidence, which no setting may erase. Only what a stranger can add to it has an end.
    audit_entries: {
      part: "records",
      deletes: ({ now }) => `r.action = 'failed-sign-in' AND r.at < ${now} - interval '90 days'`,
    },
  },
} satisfies Feature;
