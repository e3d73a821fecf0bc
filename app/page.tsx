import type { Metadata } from "next";
import type { ReactNode } from "react";
import { historyQueryFor } from "@/components/charts/time-range.ts";
import { FleetScreen } from "@/components/fleet/fleet-screen.tsx";
import { fleetView, rankClusters } from "@/components/fleet/fleet-view.ts";
import { Welcome } from "@/components/fleet/welcome.tsx";
import { pageOf } from "@/components/ui/paging.ts";
import { type Finding, findingQuery } from "@/server/findings/model.ts";
import { indexQuery } from "@/server/indexes/model.ts";
import type { Api } from "@/server/main/published.ts";
import { everyItem, type RouteProps, read } from "./backend.ts";
import { countHeldBack } from "./findings/held-back.ts";

export const metadata: Metadata = { title: "Fleet · Leafwatch" };

/** The most urgent come first, and the trend below them stays within reach. */
const LISTED_CLUSTERS = 25;
const LISTED_SILENCES = 3;

/** Leaves out the trivial ones, and most of a changed collation's. They are rare at the top, so the store is seldom asked to tell them from all the others. */
async function worstFindings(api: Api): Promise<Finding[]> {
  const { items } = await api.listFindings(findingQuery.parse({}));
  if (!items.some(({ isTrivial, kind }) => isTrivial || kind === "collation-changed")) return items;
  return (await api.listFindings(findingQuery.parse({ trivial: "exclude", collations: "first" }))).items;
}

export default async function FleetPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const nowMs = Date.now();
  const view = await fleetView.load(searchParams);
  const [servers, totals, droppable, findings, trend, unfinished, pause, silences, channels] = await read(
    (api) =>
      Promise.all([
        // All of them, since the one that is failing must come first wherever its name sorts.
        everyItem((query) => api.listServers(query)),
        api.getFleetTotals(),
        api.sumDroppable({}),
        worstFindings(api),
        api.getTrend({ ...historyQueryFor(view.range, nowMs), maxPoints: 120 }),
        everyItem((query) => api.listOperations({ ...query, status: "unfinished" })),
        api.getMaintenancePause(),
        api.listSilences({ limit: LISTED_SILENCES, offset: 0 }),
        everyItem((query) => api.listChannels(query)),
      ]),
  );
  const demo = await read((api) => api.getDemo());
  if (servers.length === 0) return <Welcome demo={demo} />;
  const clusters = pageOf(rankClusters(servers, nowMs), view.page, LISTED_CLUSTERS);
  const [heldBack, ranked] =
    findings.length > 0
      ? [null, null]
      : await read((api) =>
          Promise.all([countHeldBack(api), api.listIndexes(indexQuery.parse({ limit: 30 }))]),
        );
  return (
    <FleetScreen
      {...{ totals, droppable, servers, clusters, heldBack, demo, view, nowMs }}
      {...{ unfinished, pause, silences, channels }}
      findings={findings}
      trend={trend.points}
      ranked={ranked?.items ?? []}
    />
  );
}
