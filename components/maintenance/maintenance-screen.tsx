import type { ReactNode } from "react";
import { TextLink } from "@/components/ui/link.tsx";
import { MovedAnchors } from "@/components/ui/moved-anchors.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { Verdict } from "@/components/ui/verdict.tsx";
import { primaryOf, type Server } from "@/server/fleet/model/server.ts";
import type { Maintenance, MaintenancePause, PolicyPlan } from "@/server/maintenance/model/settings.ts";
import { MaintenanceForm } from "./maintenance-form.tsx";
import { PauseNotice } from "./notices.tsx";
import { maintenanceHref, operationsHref, type PreviewTarget } from "./operation-view.ts";

interface MaintenanceScreenProps {
  server: Server;
  maintenance: Maintenance;
  plan: PolicyPlan;
  pause: MaintenancePause;
  /** The preview that led here. */
  from: PreviewTarget | null;
}

function describe({ enabled, policy, limits }: Maintenance, { needsSizeLimit }: PolicyPlan): string {
  if (!enabled) return "Maintenance is off: Leafwatch changes nothing on this server.";
  if (!policy) return "Leafwatch runs only what you start from a preview.";
  if (needsSizeLimit && limits.maxIndexBytes === null)
    return "The policy rebuilds nothing until you set a size limit.";
  const { from, to, timeZone } = policy.window;
  return policy.dryRun
    ? "Leafwatch runs only what you start from a preview. The policy is a dry run, and only reports."
    : `The policy rebuilds indexes by itself, from ${from} to ${to} in ${timeZone}.`;
}

export function MaintenanceScreen(props: MaintenanceScreenProps): ReactNode {
  const { server, maintenance, plan, pause, from } = props;
  const primary = primaryOf(server);
  const planHref = `${maintenanceHref(server.id)}/plan`;
  return (
    <div className="flex w-full max-w-3xl flex-col gap-5 xl:max-w-none">
      <Verdict headline={describe(maintenance, plan)}>
        <TextLink href={operationsHref({ server: server.id })}>See this server's rebuilds</TextLink>
        {maintenance.policy && (
          <span className="ml-5">
            <TextLink href={planHref}>See the policy's plan</TextLink>
          </span>
        )}
      </Verdict>
      <PauseNotice pause={pause} />
      {primary.serverId !== server.id && (
        <Notice tone="neutral" title="This node is not its cluster's primary">
          Operations use{" "}
          <TextLink href={maintenanceHref(primary.serverId)}>the settings of {primary.name}</TextLink>. The
          settings below apply once this node is promoted.
        </Notice>
      )}
      <MaintenanceForm
        key={server.id}
        needsSizeLimit={plan.needsSizeLimit}
        {...{ server, maintenance, from }}
      />
      <MovedAnchors to={{ plan: planHref }} />
    </div>
  );
}
