import type { ReactNode } from "react";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { Card } from "@/components/ui/card.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { Instant } from "@/components/ui/time.tsx";
import { formatSources } from "@/server/catalog/format.ts";
import type { IndexEvent } from "@/server/catalog/model/listing.ts";
import type { History } from "@/server/history/model.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";

export interface ShownEvent {
  at: string;
  /** Short enough for a chart. */
  label: string;
  text: string;
}

const LABELS = {
  rebuilt: "Rebuilt",
  renamed: "Renamed",
  dropped: "Dropped",
  vacuumed: "Vacuumed",
  reset: "Counters reset",
  break: "History break",
};

function shown({ at, kind, detail }: IndexEvent): ShownEvent {
  const label = LABELS[kind];
  if (kind === "break")
    return { at, label, text: `${label}. ${detail} Figures before and after are not compared.` };
  return { at, label, text: detail ? `${label} ${kind === "renamed" ? "from" : "on"} ${detail}` : label };
}

/** A sample and an exact scan are one source here, since their figures can be compared. */
function sourceChanges({ points }: History): ShownEvent[] {
  return points.flatMap((point, position) => {
    const [from, to] = [formatSources(points[position - 1] ?? point), formatSources(point)];
    if (from === to) return [];
    return { at: point.measuredAt, label: "New source", text: `Source changed from ${from} to ${to}` };
  });
}

/** Oldest first. Vacuums are left out: there can be one for each measurement. */
export function historyEvents(history: History): ShownEvent[] {
  return [
    ...history.events.filter(({ kind }) => kind !== "vacuumed").map(shown),
    ...sourceChanges(history),
  ].sort((a, b) => a.at.localeCompare(b.at));
}

export function vacuumTimes({ events }: History): string[] {
  return events.filter(({ kind }) => kind === "vacuumed").map(({ at }) => at);
}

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
