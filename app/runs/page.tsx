import type { Metadata } from "next";
import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { readServers } from "@/app/choices.ts";
import { runView } from "@/components/runs/run-view.ts";
import { RunsScreen } from "@/components/runs/runs-screen.tsx";
import { existingPage, pageQueryFor } from "@/components/ui/paging.ts";

export const metadata: Metadata = { title: "Runs" };

export default async function RunsPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await runView.load(searchParams);
  const servers = await readServers();
  const serverId = servers.find(({ id }) => id === view.server)?.id;
  const runs = await read((api) => api.listRuns({ serverId, show: view.show, ...pageQueryFor(view.page) }));
  const existing = { ...view, server: serverId ?? null, page: existingPage(view.page, runs.total) };
  if (existing.page !== view.page || existing.server !== view.server)
    redirect(runView.href("/runs", existing));
  return <RunsScreen {...{ servers, view, runs }} nowMs={Date.now()} />;
}
