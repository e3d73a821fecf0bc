import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { historyQueryFor } from "@/components/charts/time-range.ts";
import { ServerFrame } from "@/components/fleet/server/server-frame.tsx";
import { StreamingScreen } from "@/components/timings/streaming-screen.tsx";
import { streamingView } from "@/components/timings/streaming-view.ts";
import { scannedInstead } from "@/server/fleet/model/server.ts";
import { readServer, tabMetadata } from "../server.ts";

export const generateMetadata = tabMetadata("Streaming");

export default async function StreamingPage(props: RouteProps): Promise<ReactNode> {
  const nowMs = Date.now();
  const server = await readServer(props);
  const view = await streamingView.load(props.searchParams);
  const { from } = historyQueryFor(view.range, nowMs);
  const scannedId = scannedInstead(server)?.serverId ?? server.id;
  const [timings, { points }, runs] = await read((api) =>
    Promise.all([
      api.getServerTimings(server.id),
      api.getSpeedUps(server.id, { from }),
      api.listRuns({ serverId: scannedId, kind: "timing", show: "all", limit: 10, offset: 0 }),
    ]),
  );
  return (
    <ServerFrame server={server} nowMs={nowMs}>
      <StreamingScreen {...{ server, timings, points, view, from, nowMs }} runs={runs.items} />
    </ServerFrame>
  );
}
