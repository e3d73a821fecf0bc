import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { readServers, redirectToExisting } from "@/app/choices.ts";
import { changesHref, changeView, periodOf } from "@/components/fleet/changes/change-view.ts";
import { ChangesScreen } from "@/components/fleet/changes/changes-screen.tsx";
import { pageQueryFor } from "@/components/ui/paging.ts";

export const metadata: Metadata = { title: "Changes" };

export default async function ChangesPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await changeView.load(searchParams);
  const servers = await readServers();
  const serverId = servers.find(({ id }) => id === view.server)?.id;
  const nowMs = Date.now();
  const period = periodOf(view, nowMs);
  const query = { serverId, from: period.from, to: period.to, ...pageQueryFor(view.page) };
  const changes = period.error ? null : await read((api) => api.listChanges(query));
  redirectToExisting(changesHref, view, changes?.total ?? 0, { server: serverId ?? null });
  return <ChangesScreen {...{ servers, view, period, changes }} />;
}
