import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { ServerFrame } from "@/components/fleet/server/server-frame.tsx";
import { maintenanceHref } from "@/components/maintenance/operation-view.ts";
import { PolicyPlanCard } from "@/components/maintenance/policy-plan.tsx";
import { readServer, tabMetadata } from "../../server.ts";

export const generateMetadata = tabMetadata("The policy's plan");

export default async function PolicyPlanPage(props: RouteProps): Promise<ReactNode> {
  const server = await readServer(props);
  const [{ policy }, plan] = await read((api) =>
    Promise.all([api.getMaintenance(server.id), api.getPolicyPlan(server.id)]),
  );
  if (!policy) redirect(`${maintenanceHref(server.id)}#policy`);
  const nowMs = Date.now();
  return (
    <ServerFrame server={server} nowMs={nowMs}>
      <PolicyPlanCard serverId={server.id} {...{ plan, nowMs }} />
    </ServerFrame>
  );
}
