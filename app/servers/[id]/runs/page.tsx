import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { ServerFrame } from "@/components/fleet/server/server-frame.tsx";
import { SnapshotBar } from "@/components/fleet/server/snapshot-bar.tsx";
import { LiveRefresh } from "@/components/live/live-refresh.tsx";
import { refreshIntervalMs } from "@/components/live/refresh-interval.ts";
import { RecentRuns } from "@/components/runs/run-table.tsx";
import { readServer, tabMetadata } from "../server.ts";

const LISTED_RUNS = 25;

export const generateMetadata = tabMetadata("Runs");

export default async function ServerRunsPage(props: RouteProps): Promise<ReactNode> {
  const server = await readServer(props);
  const runs = await read((api) =>
    api.listRuns({ serverId: server.id, show: "all", limit: LISTED_RUNS, offset: 0 }),
  );
  const nowMs = Date.now();
  return (
    <ServerFrame server={server} nowMs={nowMs}>
      <SnapshotBar server={server} />
      <RecentRuns serverId={server.id} runs={runs} />
      <LiveRefresh intervalMs={refreshIntervalMs([server], nowMs)} />
    </ServerFrame>
  );
}
