import type { ReactNode } from "react";
import { primaryOf, type Server } from "@/server/fleet/model/server.ts";
import type { Maintenance, MaintenancePause, PolicyPlan } from "@/server/maintenance/model/settings.ts";
import { FLEET_CRUMB, PageHeader } from "../shell/page-header.tsx";
import { ButtonLink } from "../ui/button.tsx";
import { Link } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";
import { Verdict } from "../ui/verdict.tsx";
import { MaintenanceForm } from "./maintenance-form.tsx";
import { PauseNotice } from "./notices.tsx";
import { maintenanceHref, operationsHref, type PreviewTarget } from "./operation-view.ts";
import { PolicyPlanCard } from "./policy-plan.tsx";

interface MaintenanceScreenProps {
  server: Server;
  maintenance: Maintenance;
  plan: PolicyPlan;
  pause: MaintenancePause;
  /** The preview that led here. */
  from: PreviewTarget | null;
  nowMs: number;
}

function describe({ enabled, policy, limits }: Maintenance, { needsSizeLimit }: PolicyPlan): string {
  if (!enabled) return "Maintenance is off: Leafwatch changes nothing on this server.";
  if (!policy) return "Leafwatch runs only what you start from a preview.";
  if (needsSizeLimit && limits.maxIndexBytes === null)
    return "The policy rebuilds nothing until you set a size limit.";
  const { from, to, timeZone } = policy.window;
  return policy.dryRun
    ? "Leafwatch runs only what you start from a preview. The policy just reports."
    : `The policy rebuilds indexes by itself, from ${from} to ${to} in ${timeZone}.`;
}

export function MaintenanceScreen(props: MaintenanceScreenProps): ReactNode {
  const { server, maintenance, plan, pause, from, nowMs } = props;
  const primary = primaryOf(server);
  return (
    <div className="mx-auto flex w-full max-w-3xl flex-col gap-5">
      <PageHeader
        trail={[FLEET_CRUMB, { href: `/servers/${server.id}`, label: server.name }]}
        title="Maintenance"
        actions={<ButtonLink href={operationsHref({ server: server.id })}>Its rebuilds</ButtonLink>}
      />
      <Verdict headline={describe(maintenance, plan)}>
        {maintenance.policy && (
          <a className="link" href="#plan">
            See the policy's plan
          </a>
        )}
      </Verdict>
      <PauseNotice pause={pause} />
      {primary.serverId !== server.id && (
        <Notice tone="neutral" title="This node is not its cluster's primary">
          Operations run under{" "}
          <Link className="link" href={maintenanceHref(primary.serverId)}>
            the settings of {primary.name}
          </Link>
          . Those below apply once this node is promoted.
        </Notice>
      )}
      <MaintenanceForm
        key={server.id}
        needsSizeLimit={plan.needsSizeLimit}
        {...{ server, maintenance, from }}
      />
      {maintenance.policy && <PolicyPlanCard serverId={server.id} {...{ plan, nowMs }} />}
    </div>
  );
}
