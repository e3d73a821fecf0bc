import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read, routeId } from "@/app/backend.ts";
import { historyQueryFor } from "@/components/charts/time-range.ts";
import { ServerFrame } from "@/components/fleet/server/server-frame.tsx";
import { StreamingScreen } from "@/components/timings/streaming-screen.tsx";
import { streamingView } from "@/components/timings/streaming-view.ts";
import { scannedInstead } from "@/server/fleet/model/server.ts";

export async function generateMetadata(props: RouteProps): Promise<Metadata> {
  const serverId = await routeId(props);
  return { title: `Streaming · ${(await read((api) => api.getServer(serverId))).name}` };
}

export default async function StreamingPage(props: RouteProps): Promise<ReactNode> {
  const nowMs = Date.now();
  const serverId = await routeId(props);
  const view = await streamingView.load(props.searchParams);
  const { from } = historyQueryFor(view.range, nowMs);
  const server = await read((api) => api.getServer(serverId));
  const scannedId = scannedInstead(server)?.serverId ?? serverId;
  const [timings, { points }, runs] = await read((api) =>
    Promise.all([
      api.getServerTimings(serverId),
      api.getSpeedUps(serverId, { from }),
      api.listRuns({ serverId: scannedId, kind: "timing", show: "all", limit: 10, offset: 0 }),
    ]),
  );
  return (
    <ServerFrame server={server} nowMs={nowMs}>
      <StreamingScreen {...{ server, timings, points, view, from, nowMs }} runs={runs.items} />
    </ServerFrame>
  );
}
