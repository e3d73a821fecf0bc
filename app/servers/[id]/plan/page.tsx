import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { ServerFrame } from "@/components/fleet/server/server-frame.tsx";
import { GoalForm } from "@/components/maintenance/space/goal-form.tsx";
import { PlanScreen } from "@/components/maintenance/space/plan-screen.tsx";
import { planQueryOf, planView } from "@/components/maintenance/space/plan-view.ts";
import { isProblem } from "@/server/platform/model/problem.ts";
import { readServer, tabMetadata } from "../server.ts";

export const generateMetadata = tabMetadata("Plan");

export default async function SpacePlanPage(props: RouteProps): Promise<ReactNode> {
  const server = await readServer(props);
  const view = await planView.load(props.searchParams);
  const plan = await read((api) => api.getSpacePlan(server.id, planQueryOf(view))).catch((error: unknown) => {
    if (isProblem(error) && error.code === "invalid") return error.message;
    throw error;
  });
  return (
    <ServerFrame server={server} nowMs={Date.now()}>
      <GoalForm error={typeof plan === "string" ? plan : undefined} />
      {typeof plan !== "string" && <PlanScreen serverId={server.id} {...{ plan, view }} />}
    </ServerFrame>
  );
}
