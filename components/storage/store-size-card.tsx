import type { ReactNode } from "react";
import { formatBytes, formatCount } from "@/server/platform/format/quantities.ts";
import type { StorePart } from "@/server/platform/store/model.ts";
import type { PartSize, Storage } from "@/server/storage/model.ts";
import { Card } from "../ui/card.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";

const PARTS: Record<StorePart, [label: string, keptFor: string]> = {
  snapshots: ["Snapshots", "As set above"],
  "roll-ups": ["Daily roll-ups", "As set above"],
  events: ["Events, timings, probes and recall", "As long as roll-ups"],
  "page-maps": ["Page maps", "Up to 33 per index; older ones are thinned out"],
  runs: ["Runs", "As long as snapshots"],
  alerts: ["Alerts and deliveries", "90 days"],
  records: [
    "Rebuilds, lab runs and the audit log",
    "Forever, except failed sign-ins and operations that reclaimed nothing",
  ],
  current: ["Servers, indexes, findings and accounts", "While they exist"],
};

const COLUMNS: Column<PartSize>[] = [
  { header: "Part", fill: true, cell: ({ part }) => PARTS[part][0] },
  { header: "Kept", from: "md", cell: ({ part }) => <span className="text-muted">{PARTS[part][1]}</span> },
  { header: "Estimated rows", from: "sm", numeric: true, cell: ({ rowCount }) => formatCount(rowCount) },
  { header: "Size", numeric: true, cell: ({ sizeBytes }) => formatBytes(sizeBytes) },
];

export function StoreSizeCard({
  storage: { sizeBytes, parts, snapshotsSince },
}: {
  storage: Storage;
}): ReactNode {
  return (
    <Card
      title={`The store takes ${formatBytes(sizeBytes)}`}
      description={
        <>
          The store is Leafwatch's own database. This size includes its indexes, but not its WAL.{" "}
          {snapshotsSince && (
            <>
              The oldest snapshot kept in full was taken <Age at={snapshotsSince} />.
            </>
          )}
        </>
      }
    >
      <Table label="Parts of the store" columns={COLUMNS} rows={parts} rowKey={({ part }) => part} />
    </Card>
  );
}
