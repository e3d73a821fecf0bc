import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read, requireRole, routeId } from "@/app/backend.ts";
import { loadPreviewView } from "@/components/operations/operation-view.ts";
import { PreviewScreen } from "@/components/operations/preview-screen.tsx";
import { primaryOf } from "@/server/model/nodes.ts";

export async function generateMetadata(props: RouteProps): Promise<Metadata> {
  const indexId = await routeId(props);
  return { title: `Preview · ${(await read((api) => api.getIndex(indexId))).name}` };
}

export default async function PreviewPage(props: RouteProps): Promise<ReactNode> {
  await requireRole("operator");
  const indexId = await routeId(props);
  const { kind } = await loadPreviewView(props.searchParams);
  const index = await read((api) => api.getIndex(indexId));
  const primary = primaryOf(await read((api) => api.getServer(index.serverId)));
  return <PreviewScreen key={`${indexId} ${kind}`} {...{ index, kind, primary }} />;
}
