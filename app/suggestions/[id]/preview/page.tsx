import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read, requireRole, routeId } from "@/app/backend.ts";
import { BuildPreviewScreen } from "@/components/maintenance/preview-screen.tsx";
import { primaryOf } from "@/server/fleet/model/server.ts";

export const metadata: Metadata = { title: "Build preview" };

export default async function BuildPreviewPage(props: RouteProps): Promise<ReactNode> {
  await requireRole("admin");
  const suggestionId = await routeId(props);
  const suggestion = await read((api) => api.getSuggestion(suggestionId));
  const server = await read((api) => api.getServer(suggestion.serverId));
  return <BuildPreviewScreen key={suggestionId} {...{ suggestion, server }} primary={primaryOf(server)} />;
}
