import type { Metadata } from "next";
import type { ReactNode } from "react";
import { everyItem, type RouteProps, read, routeId } from "@/app/backend.ts";
import { redirectToExisting } from "@/app/choices.ts";
import { countHeldBack } from "@/app/findings/held-back.ts";
import { countShortfalls } from "@/app/shortfalls.ts";
import { ServerScreen } from "@/components/fleet/server/server-screen.tsx";
import { MOST_TILES } from "@/components/fleet/server/treemap-tiles.ts";
import { indexQueryFor, indexView } from "@/components/indexes/index-view.ts";
import { findingQuery } from "@/server/findings/model.ts";
import { indexQuery } from "@/server/indexes/model.ts";

export async function generateMetadata(props: RouteProps): Promise<Metadata> {
  const serverId = await routeId(props);
  return { title: (await read((api) => api.getServer(serverId))).name };
}

export default async function ServerPage(props: RouteProps): Promise<ReactNode> {
  const serverId = await routeId(props);
  const view = await indexView.load(props.searchParams);
  const [server, indexes, ranked, heldBack, shortfalls, databases, runs, demo] = await read((api) =>
    Promise.all([
      api.getServer(serverId),
      api.listIndexes(indexQueryFor(serverId, view)),
      api.listIndexes(indexQuery.parse({ serverId, limit: 20 })),
      countHeldBack(api, serverId),
      countShortfalls(api, serverId),
      everyItem((query) => api.listDatabases(serverId, query)),
      api.listRuns({ serverId, show: "all", limit: 8, offset: 0 }),
      api.getDemo(),
    ]),
  );
  const [tables, largest, findings, thresholds, unfinished, pause] = await read((api) =>
    Promise.all([
      view.group === "table" ? api.listTables(indexQueryFor(serverId, view)) : null,
      api.listIndexes(indexQuery.parse({ serverId, sort: "size", limit: MOST_TILES })),
      api.listFindings(findingQuery.parse({ serverId, limit: 1 })),
      api.getServerThresholds(serverId),
      everyItem((query) => api.listOperations({ ...query, serverId, status: "unfinished" })),
      api.getMaintenancePause(),
    ]),
  );
  const path = `/servers/${serverId}`;
  redirectToExisting((shown) => indexView.href(path, shown), view, (tables ?? indexes).total);
  return (
    <ServerScreen
      {...{ server, view, indexes, shortfalls, databases, runs, demo, tables, largest, thresholds }}
      {...{ unfinished, pause, heldBack }}
      worst={findings.items[0]}
      ranked={ranked.items}
      nowMs={Date.now()}
    />
  );
}
