import type { ReactNode } from "react";
import { OPERATION_KIND_LABELS } from "@/server/maintenance/format.ts";
import { isUnderWay, type OperationSummary } from "@/server/maintenance/model/operation.ts";
import { formatDuration } from "@/server/platform/format/quantities.ts";
import { Link } from "../ui/link.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";
import { OperationStatusLabel } from "./operation-status.tsx";
import { operationHref } from "./operation-view.ts";
import { describePhase, formatPredicted, formatReclaimed } from "./operation-words.ts";

function Subject({ operation }: { operation: OperationSummary }): ReactNode {
  const { indexId, name, serverName, database, kind, reclaimedBytes, queuedAt } = operation;
  const note = isUnderWay(operation) ? describePhase(operation) : operation.reason;
  return (
    <div className="wrap-anywhere">
      <Link href={`/indexes/${indexId}`} className="font-medium hover:underline">
        {name}
      </Link>{" "}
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
    header: "Given back",
    numeric: true,
    from: "sm",
    cell: ({ reclaimedBytes }) => reclaimedBytes !== null && formatReclaimed(reclaimedBytes),
  },
  {
    header: "Start to end",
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
