import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { ServerFrame } from "@/components/fleet/server/server-frame.tsx";
import { SettingsScreen } from "@/components/fleet/server/settings-screen.tsx";
import { LiveRefresh } from "@/components/live/live-refresh.tsx";
import { refreshIntervalMs } from "@/components/live/refresh-interval.ts";
import { readServer, tabMetadata } from "../server.ts";

export const generateMetadata = tabMetadata("Settings");

export default async function ServerSettingsPage(props: RouteProps): Promise<ReactNode> {
  const server = await readServer(props);
  const thresholds = await read((api) => api.getServerThresholds(server.id));
  const nowMs = Date.now();
  return (
    <ServerFrame server={server} nowMs={nowMs}>
      <SettingsScreen {...{ server, thresholds }} />
      <LiveRefresh intervalMs={refreshIntervalMs([server], nowMs)} />
    </ServerFrame>
  );
}
