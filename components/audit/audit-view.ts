import { createLoader, createSerializer, type inferParserType, parseAsInteger } from "nuqs/server";
import { pageParameter } from "../ui/paging.ts";

export const auditViewParameters = { server: parseAsInteger, page: pageParameter };

/** What the audit log shows, as the URL holds it. */
export type AuditView = inferParserType<typeof auditViewParameters>;

export const loadAuditView = createLoader(auditViewParameters);
export const auditHref = (view: Partial<AuditView>): string =>
  createSerializer(auditViewParameters)("/audit", view);
