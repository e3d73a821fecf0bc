import type { Metadata } from "next";
import type { ReactNode } from "react";
import { everyItem, type RouteProps, read } from "@/app/backend.ts";
import { countHeldBack } from "@/app/findings/held-back.ts";
import { readIndexList } from "@/app/index-list.ts";
import { ServerScreen } from "@/components/fleet/server/server-screen.tsx";
import { findingQuery } from "@/server/findings/model.ts";
import { indexCountQuery, indexQuery } from "@/server/indexes/model.ts";
import { readCoverage, readServer } from "./server.ts";

export async function generateMetadata(props: RouteProps): Promise<Metadata> {
  return { title: (await readServer(props)).name };
}

export default async function ServerPage(props: RouteProps): Promise<ReactNode> {
  const server = await readServer(props);
  const serverId = server.id;
  const [list, findings, droppable, unscanned, heldBack, databases, demo, unfinished, pause, nodes] =
    await read((api) =>
      Promise.all([
        readIndexList(props, `/servers/${serverId}`, serverId),
        api.listFindings(findingQuery.parse({ serverId, trivial: "exclude", limit: 1 })),
        api.sumDroppable({ serverId }),
        api.getUnscannedIndexes(serverId),
        countHeldBack(api, serverId),
        everyItem((query) => api.listDatabases(serverId, query)),
        api.getDemo(),
        everyItem((query) => api.listOperations({ ...query, serverId, status: "unfinished" })),
        api.getMaintenancePause(),
        readCoverage(api, server),
      ]),
    );
  const [worst] = findings.items;
  const { search, database, finding, state } = list.query;
  const isWhole = !search && !database && !finding && state === "present";
  const [counts, ranked] = await read((api) =>
    Promise.all([
      isWhole ? list.counts : api.countIndexes(indexCountQuery.parse({ serverId })),
      worst ? null : api.listIndexes(indexQuery.parse({ serverId, limit: 20 })),
    ]),
  );
  return (
    <ServerScreen
      {...{ server, list, counts, droppable, heldBack, databases, demo, unfinished, pause, nodes }}
      worst={worst}
      ranked={ranked?.items ?? []}
      unscanned={unscanned.databases}
      nowMs={Date.now()}
    />
  );
}
