import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { ServerFrame } from "@/components/fleet/server/server-frame.tsx";
import { MaintenanceScreen } from "@/components/maintenance/maintenance-screen.tsx";
import { previewView } from "@/components/maintenance/operation-view.ts";
import { readServer, tabMetadata } from "../server.ts";

export const generateMetadata = tabMetadata("Maintenance");

export default async function MaintenancePage(props: RouteProps): Promise<ReactNode> {
  const server = await readServer(props);
  const { index, suggestion, ...target } = await previewView.load(props.searchParams);
  const [maintenance, plan, pause] = await read((api) =>
    Promise.all([api.getMaintenance(server.id), api.getPolicyPlan(server.id), api.getMaintenancePause()]),
  );
  const build = suggestion === null ? null : ({ suggestionId: suggestion, kind: "build" } as const);
  const from = index === null ? build : { indexId: index, ...target };
  return (
    <ServerFrame server={server} nowMs={Date.now()}>
      <MaintenanceScreen {...{ server, maintenance, plan, pause, from }} />
    </ServerFrame>
  );
}
