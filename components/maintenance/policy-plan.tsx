import type { ReactNode } from "react";
import { formatBytes, formatShare } from "@/server/format/quantities.ts";
import type { PolicyChoice, PolicyPlan } from "@/server/model/maintenance.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { Card, CardBody, CardEmpty } from "../ui/card.tsx";
import { Link } from "../ui/link.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Instant, TimeZoneName } from "../ui/time.tsx";

function columnsHeaded(header: string): Column<PolicyChoice>[] {
  return [
    {
      header,
      fill: true,
      cell: ({ indexId, name, schema, database, skipReason }) => (
        <div className="wrap-anywhere">
          <Link className="font-medium hover:underline" href={`/indexes/${indexId}`}>
            {name}
          </Link>{" "}
          <span className="text-muted text-xs">
            {database} · {schema}
          </span>
          {skipReason && <p className="text-muted text-xs">{skipReason}</p>}
        </div>
      ),
    },
    { header: "Size", numeric: true, from: "sm", cell: ({ sizeBytes }) => formatBytes(sizeBytes) },
    {
      header: "Gain",
      numeric: true,
      cell: ({ gainBytes }) => formatBytes(gainBytes),
      margin: ({ gainBytes, sizeBytes }) => formatShare(gainBytes, sizeBytes),
    },
  ];
}

function Choices({ label, choices }: { label: string; choices: PolicyChoice[] }): ReactNode {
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
  return (
    <Card
      id="plan"
      title="The policy's plan"
      description="From the saved policy and the stored figures. Each index is measured and checked again first."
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
      <Choices label="Would rebuild next" choices={choices.filter((choice) => !skipped.includes(choice))} />
      <Choices label="Skipped" choices={skipped} />
      {choices.length === 0 && <CardEmpty>No index is past the policy's thresholds.</CardEmpty>}
    </Card>
  );
}
