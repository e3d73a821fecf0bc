import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { readServers, redirectToExisting } from "@/app/choices.ts";
import { AuditScreen } from "@/components/audit/audit-screen.tsx";
import { auditFilters, auditHref, auditView } from "@/components/audit/audit-view.ts";
import { onlyNames } from "@/components/ui/named.ts";
import { pageQueryFor } from "@/components/ui/paging.ts";

export const metadata: Metadata = { title: "Audit log" };

/** Many entries take two or three lines. */
const PAGE_SIZE = 25;

export default async function AuditPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await auditView.load(searchParams);
  const [servers, choices] = await Promise.all([readServers(), read((api) => api.getAuditChoices())]);
  const server = servers.find(({ id }) => id === view.server)?.id ?? null;
  const filters = auditFilters({ ...view, server });
  const entries = await read((api) => api.listAudit({ ...filters, ...pageQueryFor(view.page, PAGE_SIZE) }));
  redirectToExisting(auditHref, view, entries.total, { server }, PAGE_SIZE);
  return <AuditScreen {...{ view, filters, choices, entries }} servers={onlyNames(servers)} />;
}
