import type { ReactNode } from "react";
import { STATUS_TONES } from "@/components/maintenance/operation-table.tsx";
import type { AuditEntry } from "@/server/audit/model.ts";
import { OPERATION_STATUS_LABELS } from "@/server/maintenance/format.ts";
import { Status, type Tone } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Instant } from "../ui/time.tsx";
import { EntryWords } from "./entry-words.tsx";

const LABELS = new Map(Object.entries(OPERATION_STATUS_LABELS));
const TONES = new Map<string, Tone>([
  ...Object.entries(STATUS_TONES),
  ["done", "good"],
  ["pending", "warning"],
  ["unsure", "warning"],
]);

/** A change of settings is only recorded when it succeeds, so that goes without saying. */
function hasOutcome({ outcome, operationId }: AuditEntry): boolean {
  return outcome !== "succeeded" || operationId !== null;
}

function Outcome({ entry }: { entry: AuditEntry }): ReactNode {
  if (!hasOutcome(entry)) return null;
  const { outcome } = entry;
  const label = LABELS.get(outcome) ?? outcome.charAt(0).toUpperCase() + outcome.slice(1);
  return <Status tone={TONES.get(outcome) ?? "neutral"}>{label}</Status>;
}

function What({ entry, withLink }: { entry: AuditEntry; withLink: boolean }): ReactNode {
  return (
    <div className="wrap-anywhere">
      <EntryWords {...{ entry, withLink }} />
      <p className="flex flex-wrap items-center gap-x-2 text-muted text-xs md:hidden">
        <Instant at={entry.at} />
        <span>by {entry.actor}</span>
        <Outcome entry={entry} />
      </p>
    </div>
  );
}

function Who({ actor }: AuditEntry): ReactNode {
  return <span className="wrap-anywhere block w-max max-w-56 whitespace-normal">{actor}</span>;
}

/** `withLinks` links each entry to its operation. */
export function AuditTable({
  entries,
  withLinks = false,
}: {
  entries: AuditEntry[];
  withLinks?: boolean;
}): ReactNode {
  const columns: Column<AuditEntry>[] = [
    { header: "When", from: "md", cell: ({ at }) => <Instant at={at} /> },
    { header: "Who", from: "md", cell: Who },
    { header: "What", fill: true, cell: (entry) => <What entry={entry} withLink={withLinks} /> },
  ];
  if (entries.some(hasOutcome))
    columns.push({ header: "Outcome", from: "md", cell: (entry) => <Outcome entry={entry} /> });
  return (
    <div className="[&_td]:align-baseline">
      <Table label="Audit log" columns={columns} rows={entries} rowKey={({ id }) => id} />
    </div>
  );
}
