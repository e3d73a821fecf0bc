import type { Metadata } from "next";
import type { ReactNode } from "react";
import { everyItem, type RouteProps, read, routeId } from "@/app/backend.ts";
import { readIndexList } from "@/app/index-list.ts";
import { historyQueryFor, loadTimeRange, timeRangeHref } from "@/components/charts/time-range.ts";
import { IndexScreen } from "@/components/indexes/index-screen.tsx";
import { ProbeCard } from "@/components/probes/probe-card.tsx";
import { FINDING_STATES, findingQuery } from "@/server/findings/model.ts";

export async function generateMetadata(props: RouteProps): Promise<Metadata> {
  const indexId = await routeId(props);
  const { name, serverName } = await read((api) => api.getIndex(indexId));
  return { title: `${name} · ${serverName}` };
}

export default async function IndexPage(props: RouteProps): Promise<ReactNode> {
  const indexId = await routeId(props);
  const { range } = await loadTimeRange(props.searchParams);
  const query = historyQueryFor(range, Date.now());
  const index = await read((api) => api.getIndex(indexId));
  const path = timeRangeHref(`/indexes/${indexId}`, { range });
  const [server, history, { layouts }, timings, probes, findings, forecast, horizons, thresholds, indexes] =
    await read((api) =>
      Promise.all([
        api.getServer(index.serverId),
        api.getHistory(indexId, query),
        api.listLayouts(indexId),
        api.getTimings(indexId, query),
        // Probes are rare, so the newest are shown whatever the time range.
        api.getProbes(indexId, { maxPoints: 6 }),
        Promise.all(
          FINDING_STATES.map((state) => api.listFindings(findingQuery.parse({ indexId, state, limit: 10 }))),
        ),
        api.getForecast(indexId),
        api.getHorizons(indexId, query),
        api.getIndexThresholds(indexId),
        index.partitionCount === null ? null : readIndexList(props, path, index.serverId, indexId),
      ]),
    );
  const [operations, unfinished] = await read((api) =>
    Promise.all([
      api.listOperations({ indexId, limit: 5, offset: 0 }),
      everyItem((page) => api.listOperations({ ...page, indexId, status: "unfinished" })),
    ]),
  );
  // A closed finding that is still dismissed or snoozed comes in two of the lists.
  const listed = findings.flatMap(({ items }) => items);
  const distinct = [...new Map(listed.map((finding) => [finding.id, finding])).values()];
  const unlistedCount = findings.reduce((sum, { total }) => sum + total, 0) - listed.length;
  return (
    <IndexScreen
      {...{ index, server, history, layouts, timings, forecast, thresholds, operations, unfinished }}
      rangeScanCost={<ProbeCard index={index} probes={probes} activeRuns={server.activeRuns} />}
      findings={distinct}
      findingCount={distinct.length + unlistedCount}
      horizons={horizons.points}
      partitions={indexes}
      from={query.from}
      nowMs={Date.now()}
    />
  );
}
