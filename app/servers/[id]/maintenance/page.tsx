import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read, routeId } from "@/app/backend.ts";
import { MaintenanceScreen } from "@/components/maintenance/maintenance-screen.tsx";
import { previewView } from "@/components/maintenance/operation-view.ts";

export async function generateMetadata(props: RouteProps): Promise<Metadata> {
  const serverId = await routeId(props);
  return { title: `Maintenance · ${(await read((api) => api.getServer(serverId))).name}` };
}

export default async function MaintenancePage(props: RouteProps): Promise<ReactNode> {
  const serverId = await routeId(props);
  const { index, ...target } = await previewView.load(props.searchParams);
  const [server, maintenance, plan, pause] = await read((api) =>
    Promise.all([
      api.getServer(serverId),
      api.getMaintenance(serverId),
      api.getPolicyPlan(serverId),
      api.getMaintenancePause(),
    ]),
  );
  const from = index === null ? null : { indexId: index, ...target };
  return <MaintenanceScreen {...{ server, maintenance, plan, pause, from }} nowMs={Date.now()} />;
}
