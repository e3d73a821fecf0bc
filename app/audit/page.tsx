import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { readServers, redirectToExisting } from "@/app/choices.ts";
import { AuditScreen } from "@/components/audit/audit-screen.tsx";
import { auditHref, auditView } from "@/components/audit/audit-view.ts";
import { onlyNames } from "@/components/ui/named.ts";
import { pageQueryFor } from "@/components/ui/paging.ts";

export const metadata: Metadata = { title: "Audit log" };

export default async function AuditPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await auditView.load(searchParams);
  const servers = await readServers();
  const serverId = servers.find(({ id }) => id === view.server)?.id;
  const entries = await read((api) => api.listAudit({ serverId, ...pageQueryFor(view.page) }));
  redirectToExisting(auditHref, view, entries.total, { server: serverId ?? null });
  return <AuditScreen {...{ view, entries }} servers={onlyNames(servers)} />;
}
