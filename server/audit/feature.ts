import { listExport } from "../platform/exports/endpoints.ts";
import { sheet } from "../platform/exports/sheet.ts";
import type { Call, Feature } from "../platform/feature.ts";
import { forViewer } from "../platform/http/endpoint.ts";
import type { Page } from "../platform/model/paging.ts";
import { type AuditEntry, type AuditQuery, auditQuery } from "./model.ts";
import { listAudit } from "./store.ts";

const AUDIT = sheet<AuditEntry>(
  "audit",
  "id at actor action subject outcome detail statement serverId serverName operationId",
);

const list = ({ store }: Call, query: AuditQuery): Promise<Page<AuditEntry>> => listAudit(store.db, query);

const endpoints = {
  listAudit: forViewer("GET /audit", "The audit log, newest first", list, { query: auditQuery }),
  exportAudit: listExport("GET /audit/export", "Export the audit log", AUDIT, list, auditQuery),
};

export const audit = {
  title: "Operations",
  endpoints,
  retention: {
    audit_entries: { part: "records", stays: "It is evidence, which no setting may erase." },
  },
} satisfies Feature;
