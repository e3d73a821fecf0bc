import type { ReactNode } from "react";
import { everyItem, type RouteProps, read } from "@/app/backend.ts";
import { BetterSources, unlocks } from "@/components/fleet/server/better-sources.tsx";
import { DatabaseList, databaseView } from "@/components/fleet/server/database-list.tsx";
import { ServerFrame } from "@/components/fleet/server/server-frame.tsx";
import { LiveRefresh } from "@/components/live/live-refresh.tsx";
import { refreshIntervalMs } from "@/components/live/refresh-interval.ts";
import { readServer, tabMetadata } from "../server.ts";

export const generateMetadata = tabMetadata("Databases");

export default async function ServerDatabasesPage(props: RouteProps): Promise<ReactNode> {
  const server = await readServer(props);
  const { page } = await databaseView.load(props.searchParams);
  const databases = await read((api) => everyItem((query) => api.listDatabases(server.id, query)));
  const nowMs = Date.now();
  return (
    <ServerFrame server={server} nowMs={nowMs}>
      <DatabaseList serverId={server.id} {...{ databases, page }} />
      <BetterSources server={server} unlocks={unlocks(databases)} />
      <LiveRefresh intervalMs={refreshIntervalMs([server], nowMs)} />
    </ServerFrame>
  );
}
