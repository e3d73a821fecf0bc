import type { ReactNode } from "react";
import type { History } from "@/server/history/model.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { Card } from "../ui/card.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Instant } from "../ui/time.tsx";
import { historyEvents, type ShownEvent, vacuumTimes } from "./history-events.ts";

const COLUMNS: Column<ShownEvent>[] = [
  { header: "Noticed", cell: ({ at }) => <Instant at={at} /> },
  { header: "Event", fill: true, cell: ({ text }) => <p className="wrap-anywhere">{text}</p> },
];

interface IndexEventsProps {
  indexId: number;
  history: History;
  from: string | undefined;
}

export function IndexEvents({ indexId, history, from }: IndexEventsProps): ReactNode {
  const events = historyEvents(history);
  const vacuums = vacuumTimes(history);
  const [first, last] = [vacuums[0], vacuums.at(-1)];
  if (events.length === 0) return null;
  const footer = first && last && (
    <>
      Short strokes on the time axis mark {formatCounted(vacuums.length, "vacuum")} since{" "}
      <Instant at={first} />, the last at <Instant at={last} />.
    </>
  );
  return (
    <Card
      title="Events"
      description="Marked on the charts with a dashed line."
      actions={
        <ExportMenu label="Every event in this range" path={`/indexes/${indexId}/events`} query={{ from }} />
      }
      footer={footer}
    >
      <Table
        capped
        label="Events"
        columns={COLUMNS}
        rows={events.toReversed()}
        rowKey={({ at, text }) => `${at} ${text}`}
      />
    </Card>
  );
}
