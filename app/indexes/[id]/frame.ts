import type { Metadata } from "next";
import { cache } from "react";
import { everyItem, type RouteProps, read, routeId } from "@/app/backend.ts";
import { historyQueryFor, loadTimeRange } from "@/components/charts/time-range.ts";
import type { IndexPage } from "@/components/indexes/index-frame.tsx";
import type { IndexTab } from "@/components/indexes/index-tabs.ts";
import { sizeParts } from "@/components/indexes/size-parts.ts";
import { isScanned } from "@/server/catalog/format.ts";
import { accessMethodOf, buildTraitsOf } from "@/server/catalog/model/access-methods.ts";
import { primaryOf, type Server } from "@/server/fleet/model/server.ts";
import { isEmptyIndex } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import type { Api } from "@/server/main/published.ts";

// What every tab of an index loads. The index alone usually tells which tabs have something to show.

/** A page and its title share one reading. */
const readIndex = cache((indexId: number) => read((api) => api.getIndex(indexId)));

const ANY = { maxPoints: 10 };

async function hasHistory(api: Api, { id, latest }: WatchedIndex): Promise<boolean> {
  if (latest) return true;
  const [history, operations] = await Promise.all([
    api.getHistory(id, ANY),
    api.listOperations({ indexId: id, limit: 1, offset: 0 }),
  ]);
  return history.total + history.events.length + operations.total > 0;
}

async function hasPages(api: Api, { id, latest }: WatchedIndex): Promise<boolean> {
  if (!latest || isEmptyIndex(latest)) return false;
  return Boolean(latest.counts ?? sizeParts(latest)) || (await api.listLayouts(id)).layouts.length > 0;
}

async function hasTimings(api: Api, index: WatchedIndex): Promise<boolean> {
  if (!accessMethodOf(index).isTimed || index.partitionCount !== null) return false;
  if (isScanned(index.bestSource) && index.isValid && index.isWatched && !index.droppedAt) return true;
  const [{ pairs }, { probes }] = await Promise.all([
    api.getTimings(index.id, ANY),
    api.getProbes(index.id, ANY),
  ]);
  return pairs.length + probes.length > 0;
}

/** Where maintenance is allowed, and the size after a rebuild is unknown or rests on an earlier state. */
async function offersTrial(api: Api, index: WatchedIndex, server: Server): Promise<boolean> {
  const isSettled = index.latest?.rebuiltBytes != null && index.latest.source !== "estimate";
  if (isSettled || !index.isValid || !buildTraitsOf(index).hasTrial) return false;
  return (await api.getMaintenance(primaryOf(server).serverId)).enabled;
}

export async function readIndexPage(props: RouteProps): Promise<IndexPage> {
  const indexId = await routeId(props);
  const { range } = await loadTimeRange(props.searchParams);
  const index = await readIndex(indexId);
  return read(async (api) => {
    const [server, unfinished, history, pages, streaming] = await Promise.all([
      api.getServer(index.serverId),
      everyItem((page) => api.listOperations({ ...page, indexId, status: "unfinished" })),
      hasHistory(api, index),
      hasPages(api, index),
      hasTimings(api, index),
    ]);
    const hasTab: Record<IndexTab, boolean> = {
      overview: true,
      partitions: index.partitionCount !== null,
      statements: index.schema !== "pg_toast",
      history,
      pages,
      integrity: true,
      streaming,
      recall: accessMethodOf(index).isApproximate,
      details: true,
      thresholds: !index.droppedAt,
    };
    const nowMs = Date.now();
    const page = { index, server, unfinished, hasTab, range, query: historyQueryFor(range, nowMs), nowMs };
    return { ...page, offersTrial: await offersTrial(api, index, server) };
  });
}

export function titleOfTab(label?: string): (props: RouteProps) => Promise<Metadata> {
  return async (props) => {
    const indexId = await routeId(props);
    const { name, serverName } = await readIndex(indexId);
    return { title: [label, name, serverName].filter(Boolean).join(" · ") };
  };
}
