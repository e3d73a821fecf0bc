import type { ReactNode } from "react";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { Card, CardBody, CardEmpty } from "@/components/ui/card.tsx";
import { NameLink, TextLink } from "@/components/ui/link.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { Instant, TimeZoneName } from "@/components/ui/time.tsx";
import { Verdict } from "@/components/ui/verdict.tsx";
import { primaryOf, type Server } from "@/server/fleet/model/server.ts";
import type {
  Maintenance,
  MaintenancePause,
  PolicyChoice,
  PolicyPlan,
} from "@/server/maintenance/model/settings.ts";
import { formatBytes, formatShare } from "@/server/platform/format/quantities.ts";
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
  nowMs: number;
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
  const { server, maintenance, plan, pause, from, nowMs } = props;
  const primary = primaryOf(server);
  return (
    <div className="flex w-full max-w-3xl flex-col gap-5 xl:max-w-none">
      <Verdict headline={describe(maintenance, plan)}>
        <TextLink href={operationsHref({ server: server.id })}>See this server's rebuilds</TextLink>
        {maintenance.policy && (
          <a className="link ml-5" href="#plan">
            See the policy's plan
          </a>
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
      {maintenance.policy && <PolicyPlanCard serverId={server.id} {...{ plan, nowMs }} />}
    </div>
  );
}

/** `turn` is its place in the order of rebuilds. A skipped index has none. */
type Row = PolicyChoice & { turn?: number };

function columnsHeaded(header: string): Column<Row>[] {
  return [
    {
      header,
      fill: true,
      cell: ({ indexId, name, schema, database, skipReason, turn }) => (
        <div className="wrap-anywhere">
          {turn && <span className="mr-1.5 text-muted tabular-nums">{turn}.</span>}
          <NameLink href={`/indexes/${indexId}`}>{name}</NameLink>{" "}
          <span className="text-muted text-xs">
            {database} · {schema}
          </span>
          {skipReason && <p className="text-muted text-xs">{skipReason}</p>}
        </div>
      ),
    },
    { header: "Size", numeric: true, from: "sm", cell: ({ sizeBytes }) => formatBytes(sizeBytes) },
    {
      header: "Bloat",
      numeric: true,
      cell: ({ gainBytes }) => formatBytes(gainBytes),
      margin: ({ gainBytes, sizeBytes }) => formatShare(gainBytes, sizeBytes),
    },
  ];
}

function Choices({ label, choices }: { label: string; choices: Row[] }): ReactNode {
  if (choices.length === 0) return null;
  return (
    <Table label={label} columns={columnsHeaded(label)} rows={choices} rowKey={(row) => row.indexId} capped />
  );
}

interface PolicyPlanCardProps {
  serverId: number;
  plan: PolicyPlan;
  nowMs: number;
}

function PolicyPlanCard({ serverId, plan, nowMs }: PolicyPlanCardProps): ReactNode {
  const { idleReason, window, choices } = plan;
  const skipped = choices.filter(({ skipReason }) => skipReason !== null);
  const due = choices
    .filter(({ skipReason }) => skipReason === null)
    .map((choice, position) => ({ ...choice, turn: position + 1 }));
  return (
    <Card
      id="plan"
      title="The policy's plan"
      description="What the saved policy would rebuild, based on the last snapshot. Each index is measured and checked again before its rebuild."
      actions={
        choices.length > 0 && <ExportMenu label="The whole plan" path={`/servers/${serverId}/policy-plan`} />
      }
    >
      <CardBody>
        <p className="wrap-anywhere text-sm">
          {idleReason && <span className="font-medium">{idleReason} </span>}
          {window && (
            <>
              The {Date.parse(window.opensAt) <= nowMs ? "open" : "next"} window runs from{" "}
              <Instant at={window.opensAt} /> to <Instant at={window.closesAt} />, in <TimeZoneName />.
            </>
          )}
        </p>
      </CardBody>
      <div className="xl:grid xl:auto-cols-fr xl:grid-flow-col xl:divide-x">
        <Choices label="Would rebuild next" choices={due.filter(({ isOverCap }) => !isOverCap)} />
        <Choices label="Left for a later window" choices={due.filter(({ isOverCap }) => isOverCap)} />
        <Choices label="Skipped" choices={skipped} />
      </div>
      {choices.length === 0 && <CardEmpty>No index has as much bloat as the policy's minimum.</CardEmpty>}
    </Card>
  );
}
