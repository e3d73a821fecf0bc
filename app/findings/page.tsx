import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { readServers, redirectToExisting } from "@/app/choices.ts";
import { findingsHref, findingView } from "@/components/findings/finding-view.ts";
import { FindingsScreen } from "@/components/findings/findings-screen.tsx";
import { pageQueryFor } from "@/components/ui/paging.ts";
import { countHeldBack } from "./held-back.ts";

export const metadata: Metadata = { title: "Findings" };

export default async function FindingsPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await findingView.load(searchParams);
  const servers = await readServers();
  const chosen = servers.find(({ id }) => id === view.server);
  const filters = { kind: view.kind ?? undefined, severity: view.severity ?? undefined, state: view.state };
  const [findings, heldBack] = await read((api) =>
    Promise.all([
      api.listFindings({ serverId: chosen?.id, ...filters, ...pageQueryFor(view.page) }),
      countHeldBack(api, chosen?.id),
    ]),
  );
  redirectToExisting(findingsHref, view, findings.total, { server: chosen?.id ?? null });
  return <FindingsScreen {...{ servers, view, findings, heldBack }} nowMs={Date.now()} />;
}
