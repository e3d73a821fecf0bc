import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read, routeId } from "@/app/backend.ts";
import { FindingScreen } from "@/components/findings/finding-screen.tsx";
import { FINDING_KIND_LABELS } from "@/server/findings/format.ts";

export async function generateMetadata(props: RouteProps): Promise<Metadata> {
  const findingId = await routeId(props);
  const { kind, name } = await read((api) => api.getFinding(findingId));
  return { title: `${FINDING_KIND_LABELS[kind]}: ${name}` };
}

export default async function FindingPage(props: RouteProps): Promise<ReactNode> {
  const findingId = await routeId(props);
  const finding = await read((api) => api.getFinding(findingId));
  const server = await read((api) => api.getServer(finding.serverId));
  return <FindingScreen {...{ finding, server }} nowMs={Date.now()} />;
}
