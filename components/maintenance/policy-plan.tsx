import type { ReactNode } from "react";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { ButtonLink } from "@/components/ui/button.tsx";
import { Card, CardBody, CardEmpty } from "@/components/ui/card.tsx";
import { NameLink } from "@/components/ui/link.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { Instant, TimeZoneName } from "@/components/ui/time.tsx";
import type { PolicyChoice, PolicyPlan } from "@/server/maintenance/model/settings.ts";
import { formatBytes, formatShare } from "@/server/platform/format/quantities.ts";
import { maintenanceHref } from "./operation-view.ts";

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

export function PolicyPlanCard({ serverId, plan, nowMs }: PolicyPlanCardProps): ReactNode {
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
        <>
          <ButtonLink href={`${maintenanceHref(serverId)}#policy`}>See the policy</ButtonLink>
          {choices.length > 0 && (
            <ExportMenu label="The whole plan" path={`/servers/${serverId}/policy-plan`} />
          )}
        </>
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
      <Choices label="Would rebuild next" choices={due.filter(({ isOverCap }) => !isOverCap)} />
      <Choices
        label="Over the maximum per window, so left for a later one"
        choices={due.filter(({ isOverCap }) => isOverCap)}
      />
      <Choices label="Skipped" choices={skipped} />
      {choices.length === 0 && <CardEmpty>No index has as much bloat as the policy's minimum.</CardEmpty>}
    </Card>
  );
}
