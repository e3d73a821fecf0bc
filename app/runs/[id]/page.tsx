import type { Metadata } from "next";
import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { type RouteProps, read, routeId } from "@/app/backend.ts";
import { RunScreen } from "@/components/runs/run-screen.tsx";
import { runView } from "@/components/runs/run-view.ts";
import { existingPage, pageQueryFor } from "@/components/ui/paging.ts";
import { indexQuery } from "@/server/indexes/model.ts";

export async function generateMetadata(props: RouteProps): Promise<Metadata> {
  const runId = await routeId(props);
  return { title: `Run ${runId} · ${(await read((api) => api.getRun(runId))).serverName}` };
}

export default async function RunPage(props: RouteProps): Promise<ReactNode> {
  const runId = await routeId(props);
  const { page } = await runView.load(props.searchParams);
  const run = await read((api) => api.getRun(runId));
  const { serverId, indexId } = run;
  const [server, index, indexes] = await read((api) =>
    Promise.all([
      api.getServer(serverId),
      indexId === null ? null : api.getIndex(indexId),
      api.listIndexes(indexQuery.parse({ serverId, runId, sort: "size", ...pageQueryFor(page) })),
    ]),
  );
  if (existingPage(page, indexes.total) !== page) redirect(`/runs/${runId}`);
  return <RunScreen {...{ run, server, index, indexes }} />;
}
