import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { ServerFrame } from "@/components/fleet/server/server-frame.tsx";
import { SpaceScreen } from "@/components/fleet/server/space-screen.tsx";
import { MOST_TILES } from "@/components/fleet/server/treemap-tiles.ts";
import { LiveRefresh } from "@/components/live/live-refresh.tsx";
import { refreshIntervalMs } from "@/components/live/refresh-interval.ts";
import { indexQuery } from "@/server/indexes/model.ts";
import { readServer, tabMetadata } from "../server.ts";

const LISTED_TABLES = 10;

export const generateMetadata = tabMetadata("Space");

export default async function ServerSpacePage(props: RouteProps): Promise<ReactNode> {
  const server = await readServer(props);
  const bySize = indexQuery.parse({ serverId: server.id, sort: "size" });
  const [indexes, tables] = await read((api) =>
    Promise.all([
      api.listIndexes({ ...bySize, limit: MOST_TILES }),
      api.listTables({ ...bySize, limit: LISTED_TABLES }),
    ]),
  );
  const nowMs = Date.now();
  return (
    <ServerFrame server={server} nowMs={nowMs}>
      <SpaceScreen server={server} indexes={indexes.items} tables={tables.items} />
      <LiveRefresh intervalMs={refreshIntervalMs([server], nowMs)} />
    </ServerFrame>
  );
}
