import type { ReactNode } from "react";
import { STATUS_TONES } from "@/components/maintenance/operation-table.tsx";
import { operationHref } from "@/components/maintenance/operation-view.ts";
import { nameColumn } from "@/components/ui/table.tsx";
import type { AuditEntry } from "@/server/audit/model.ts";
import { OPERATION_KIND_LABELS, OPERATION_STATUS_LABELS } from "@/server/maintenance/format.ts";
import { Link } from "../ui/link.tsx";
import { Status, type Tone } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Instant } from "../ui/time.tsx";

const LABELS = new Map(
  Object.entries({
    ...OPERATION_KIND_LABELS,
    ...OPERATION_STATUS_LABELS,
    "clean-up": "Clean-up",
    conclude: "Result for",
    pause: "Pause all maintenance",
    resume: "Resume maintenance",
    "change-maintenance": "Change maintenance settings",
  }),
);
const TONES = new Map<string, Tone>([
  ...Object.entries(STATUS_TONES),
  ["done", "good"],
  ["pending", "warning"],
  ["unsure", "warning"],
]);

/** Actions and outcomes are an open set: "add-channel" becomes "Add channel". */
function labelOf(name: string): string {
  return LABELS.get(name) ?? name.charAt(0).toUpperCase() + name.slice(1).replaceAll("-", " ");
}

function Outcome({ outcome }: { outcome: string }): ReactNode {
  return <Status tone={TONES.get(outcome) ?? "neutral"}>{labelOf(outcome)}</Status>;
}

function What({ entry, withPlace }: { entry: AuditEntry; withPlace: boolean }): ReactNode {
  const { action, subject, statement, detail, operationId, actor, serverName } = entry;
  return (
    <div className="wrap-anywhere">
      <p>
        {withPlace && operationId !== null ? (
          <Link className="link font-medium" href={operationHref(operationId)}>
            {labelOf(action)}
          </Link>
        ) : (
          <span className="font-medium">{labelOf(action)}</span>
        )}{" "}
        {subject}
      </p>
      {statement && <code className="block whitespace-pre-wrap text-xs leading-5">{statement}</code>}
      {detail && <p className="text-muted text-xs">{detail}</p>}
      <p className="flex flex-wrap items-center gap-x-2 text-muted text-xs md:hidden">
        <Outcome outcome={entry.outcome} />
        <Instant at={entry.at} />
        <span>
          by {actor}
          {withPlace && serverName && ` on ${serverName}`}
        </span>
      </p>
    </div>
  );
}

const SERVER = nameColumn<AuditEntry>("Server", ({ serverName }) => serverName);

/** `withPlace` names each entry's server, and links to its operation. */
export function AuditTable({
  entries,
  withPlace = false,
}: {
  entries: AuditEntry[];
  withPlace?: boolean;
}): ReactNode {
  const columns: Column<AuditEntry>[] = [
    { header: "When", from: "md", cell: ({ at }) => <Instant at={at} /> },
    { header: "Who", from: "md", cell: ({ actor }) => actor },
    ...(withPlace ? [SERVER] : []),
    { header: "What", fill: true, cell: (entry) => <What {...{ entry, withPlace }} /> },
    { header: "Outcome", from: "md", cell: ({ outcome }) => <Outcome outcome={outcome} /> },
  ];
  return <Table label="Audit log" columns={columns} rows={entries} rowKey={({ id }) => id} />;
}
