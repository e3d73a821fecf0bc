import type { ReactNode } from "react";
import { everyItem, type RouteProps, read } from "@/app/backend.ts";
import { unlocks } from "@/components/fleet/server/better-sources.tsx";
import { ServerFrame } from "@/components/fleet/server/server-frame.tsx";
import { SpaceScreen } from "@/components/fleet/server/space-screen.tsx";
import { MOST_TILES } from "@/components/fleet/server/treemap-tiles.ts";
import { LiveRefresh } from "@/components/live/live-refresh.tsx";
import { refreshIntervalMs } from "@/components/live/refresh-interval.ts";
import type { TableList } from "@/components/tables/table-browser.tsx";
import { TABLES_PER_PAGE, tableListView } from "@/components/tables/table-view.ts";
import { existingPage, pageQueryFor } from "@/components/ui/paging.ts";
import type { WatchedDatabase } from "@/server/catalog/model/listing.ts";
import { indexCountQuery, indexQuery } from "@/server/indexes/model.ts";
import { readServer, tabMetadata } from "../server.ts";

export const generateMetadata = tabMetadata("Space");

async function readTableList(
  { searchParams }: RouteProps,
  serverId: number,
  databases: WatchedDatabase[],
): Promise<TableList> {
  const view = await tableListView.load(searchParams);
  const { search, database, state, sort, order } = view;
  const query = { serverId, state, sort, order, search: search.trim(), database: database || undefined };
  const readPage = (page: number): Promise<TableList["tables"]> =>
    read((api) => api.listTableSpace({ ...query, ...pageQueryFor(page, TABLES_PER_PAGE) }));
  const asked = await readPage(view.page);
  const page = existingPage(view.page, asked.total, TABLES_PER_PAGE);
  return {
    ...{ path: `/servers/${serverId}/space`, view, query },
    tables: page === view.page ? asked : await readPage(page),
    databases: databases.flatMap(({ name, isWatched, tableCount }) => (isWatched && tableCount ? name : [])),
  };
}

export default async function ServerSpacePage(props: RouteProps): Promise<ReactNode> {
  const server = await readServer(props);
  const serverId = server.id;
  const databases = await read((api) => everyItem((page) => api.listDatabases(serverId, page)));
  const [indexes, { unpredictedCount }, droppable, list] = await read((api) =>
    Promise.all([
      api.listIndexes(indexQuery.parse({ serverId, sort: "size", limit: MOST_TILES })),
      api.countIndexes(indexCountQuery.parse({ serverId })),
      api.sumDroppable({ serverId }),
      readTableList(props, serverId, databases),
    ]),
  );
  const nowMs = Date.now();
  return (
    <ServerFrame server={server} nowMs={nowMs}>
      <SpaceScreen
        {...{ server, unpredictedCount, droppable, list }}
        indexes={indexes.items}
        hasUnlocks={unlocks(databases).length > 0}
      />
      <LiveRefresh intervalMs={refreshIntervalMs([server], nowMs)} />
    </ServerFrame>
  );
}
