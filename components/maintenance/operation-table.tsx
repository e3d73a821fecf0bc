import type { ReactNode } from "react";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { ButtonLink } from "@/components/ui/button.tsx";
import { Card } from "@/components/ui/card.tsx";
import { Link, NameLink } from "@/components/ui/link.tsx";
import { Status, Tag, type Tone } from "@/components/ui/status.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { Age } from "@/components/ui/time.tsx";
import { OPERATION_KIND_LABELS, OPERATION_STATUS_LABELS } from "@/server/maintenance/format.ts";
import {
  isUnderWay,
  type OperationStatus,
  type OperationSummary,
} from "@/server/maintenance/model/operation.ts";
import { formatCount, formatDuration } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { operationHref, operationsHref, subjectHref } from "./operation-view.ts";
import { describePhase, formatPredicted, formatReclaimed } from "./operation-words.ts";

export const STATUS_TONES: Record<OperationStatus, Tone> = {
  queued: "neutral",
  running: "active",
  succeeded: "good",
  refused: "warning",
  stopped: "warning",
  cancelled: "neutral",
  failed: "danger",
  reported: "neutral",
};

export function OperationStatusLabel({ operation }: { operation: OperationSummary }): ReactNode {
  const { status, cleanUp } = operation;
  return (
    <span className="flex flex-wrap items-center gap-x-2.5 gap-y-1">
      <Status tone={STATUS_TONES[status]}>{OPERATION_STATUS_LABELS[status]}</Status>
      {cleanUp?.status === "pending" && <Tag warning>clean-up pending</Tag>}
      {cleanUp?.status === "unsure" && <Tag warning>check for a leftover</Tag>}
    </span>
  );
}

function Subject({ operation }: { operation: OperationSummary }): ReactNode {
  const { name, serverName, database, kind, reclaimedBytes, queuedAt } = operation;
  const note = isUnderWay(operation) ? describePhase(operation) : operation.reason;
  return (
    <div className="wrap-anywhere">
      <NameLink href={subjectHref(operation)}>{name}</NameLink>{" "}
      <span className="text-muted text-xs">
        {serverName} · {database}
      </span>
      <div className="sm:hidden">
        <OperationStatusLabel operation={operation} />
      </div>
      {note && <p className="line-clamp-2 text-muted text-xs">{note}</p>}
      <p className="text-muted text-xs md:hidden">
        {OPERATION_KIND_LABELS[kind]} · <Age at={queuedAt} />
        {reclaimedBytes !== null && <span className="sm:hidden"> · {formatReclaimed(reclaimedBytes)}</span>}
      </p>
    </div>
  );
}

const COLUMNS: Column<OperationSummary>[] = [
  {
    header: "No.",
    cell: ({ id, kind }) => (
      <Link
        href={operationHref(id)}
        aria-label={`${OPERATION_KIND_LABELS[kind]} #${id}`}
        className="link font-medium tabular-nums"
      >
        #{id}
      </Link>
    ),
  },
  { header: "Status", from: "sm", cell: (operation) => <OperationStatusLabel operation={operation} /> },
  { header: "Index", fill: true, cell: (operation) => <Subject operation={operation} /> },
  { header: "Kind", from: "md", cell: ({ kind }) => OPERATION_KIND_LABELS[kind] },
  { header: "By", from: "xl", cell: ({ actor }) => actor },
  {
    header: "Predicted",
    numeric: true,
    from: "lg",
    cell: ({ reclaimedBytes, predictedBytes }) => reclaimedBytes !== null && formatPredicted(predictedBytes),
  },
  {
    header: "Reclaimed",
    numeric: true,
    from: "sm",
    cell: ({ reclaimedBytes }) => reclaimedBytes !== null && formatReclaimed(reclaimedBytes),
  },
  {
    header: "Took",
    numeric: true,
    from: "lg",
    cell: ({ startedAt, finishedAt }) =>
      startedAt && finishedAt && formatDuration(Date.parse(finishedAt) - Date.parse(startedAt)),
  },
  { header: "Queued", numeric: true, from: "md", cell: ({ queuedAt }) => <Age at={queuedAt} /> },
];

export function OperationTable({ operations }: { operations: OperationSummary[] }): ReactNode {
  return <Table label="Operations" columns={COLUMNS} rows={operations} rowKey={({ id }) => id} />;
}

interface PastOperationsProps {
  indexId: number;
  operations: Page<OperationSummary>;
}

export function PastOperations({ indexId, operations: { items, total } }: PastOperationsProps): ReactNode {
  if (total === 0) return null;
  return (
    <Card
      title="Maintenance by Leafwatch"
      actions={
        <>
          <ExportMenu label="All its operations" path="/operations" query={{ indexId }} />
          {total > items.length && (
            <ButtonLink href={operationsHref({ index: indexId })}>All {formatCount(total)}</ButtonLink>
          )}
        </>
      }
    >
      <OperationTable operations={items} />
    </Card>
  );
}
