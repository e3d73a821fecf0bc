import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { readServers, redirectToExisting } from "@/app/choices.ts";
import { runsHref, runView } from "@/components/runs/run-view.ts";
import { RunsScreen } from "@/components/runs/runs-screen.tsx";
import { pageQueryFor } from "@/components/ui/paging.ts";

export const metadata: Metadata = { title: "Runs" };

export default async function RunsPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await runView.load(searchParams);
  const servers = await readServers();
  const serverId = servers.find(({ id }) => id === view.server)?.id;
  const runs = await read((api) => api.listRuns({ serverId, show: view.show, ...pageQueryFor(view.page) }));
  redirectToExisting(runsHref, view, runs.total, { server: serverId ?? null });
  return <RunsScreen {...{ servers, view, runs }} nowMs={Date.now()} />;
}
