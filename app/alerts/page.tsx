import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { redirectToExisting } from "@/app/choices.ts";
import { alertsHref, alertView } from "@/components/alerts/alert-views.ts";
import { RecentAlerts } from "@/components/alerts/recent-alerts.tsx";
import { pageQueryFor } from "@/components/ui/paging.ts";
import { readChannels, readServerChoices } from "../choices.ts";

export const metadata: Metadata = { title: "Alerts" };

export default async function AlertsPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await alertView.load(searchParams);
  const { servers } = await readServerChoices();
  const serverId = servers.find(({ id }) => id === view.server)?.id;
  const alerts = await read((api) =>
    api.listAlerts({ serverId, kind: view.kind ?? undefined, ...pageQueryFor(view.page) }),
  );
  redirectToExisting(alertsHref, view, alerts.total, { server: serverId ?? null });
  return <RecentAlerts {...{ alerts, view, servers }} channels={await readChannels()} />;
}
