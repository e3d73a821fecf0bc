import type { Metadata } from "next";
import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { readServers } from "@/app/choices.ts";
import { findingsHref, findingView, listFilters, matchFilters } from "@/components/findings/finding-view.ts";
import { FindingsScreen } from "@/components/findings/findings-screen.tsx";
import { existingPage } from "@/components/ui/paging.ts";
import { countHeldBack } from "./held-back.ts";

export const metadata: Metadata = { title: "Findings" };

/** A finding takes two lines, so fewer fit in two screens than of other rows. */
const PAGE_SIZE = 20;

export default async function FindingsPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const asked = await findingView.load(searchParams);
  const servers = await readServers();
  const view = { ...asked, server: servers.find(({ id }) => id === asked.server)?.id ?? null };
  const filters = matchFilters(view);
  const [findings, totals, heldBack] = await read((api) =>
    Promise.all([
      api.listFindings({ ...listFilters(view), limit: PAGE_SIZE, offset: (view.page - 1) * PAGE_SIZE }),
      api.getFindingTotals(filters),
      countHeldBack(api, filters.serverId, filters.database),
    ]),
  );
  const existing = findingsHref({ ...view, page: existingPage(view.page, findings.total, PAGE_SIZE) });
  if (existing !== findingsHref(asked)) redirect(existing);
  return <FindingsScreen {...{ servers, view, findings, totals, heldBack }} nowMs={Date.now()} />;
}
