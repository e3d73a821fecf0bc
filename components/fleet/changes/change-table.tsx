import type { ReactNode } from "react";
import { IndexPlace } from "@/components/findings/finding-parts.tsx";
import { NameLink } from "@/components/ui/link.tsx";
import { Tag } from "@/components/ui/status.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { formatSource } from "@/server/catalog/format.ts";
import type { DatedReading, IndexChange } from "@/server/fleet/model/trend.ts";
import { formatBytes, formatCounted, formatPercent } from "@/server/platform/format/quantities.ts";

/** Why the two readings' gains cannot be compared, if they cannot. */
function describeMethodChange({ before, after, reclaimableChangeBytes, events }: IndexChange): string | null {
  if (events.includes("history-break"))
    return "Its history has a break between these dates, such as a restore, so nothing is compared.";
  if (!before || !after || reclaimableChangeBytes !== null) return null;
  if (before.source !== after.source)
    return `The source changed from ${formatSource(before.source)} to ${formatSource(after.source)}, so only sizes are compared.`;
  if (before.reclaimableBytes === null && after.reclaimableBytes === null) return null;
  return "Its bloat was not measured in the same way both times, so only sizes are compared.";
}

function formatChange(bytes: number): string {
  return bytes === 0 ? "no change" : `${bytes > 0 ? "+" : "−"}${formatBytes(Math.abs(bytes))}`;
}

/** "2.0 MB → 3.1 MB", or the one reading that there is. */
function bothEnds({ before, after }: IndexChange, format: (reading: DatedReading) => string): string {
  const [first, last] = [before && format(before), after && format(after)];
  if (first && last) return first === last ? last : `${first} → ${last}`;
  return first ? `was ${first}` : (last ?? "unknown");
}

function sources({ before, after }: IndexChange): string {
  return [
    ...new Set([before, after].flatMap((reading) => (reading ? formatSource(reading.source) : []))),
  ].join(" → ");
}

function figure(changeBytes: number | null, ends: string): ReactNode {
  return (
    <>
      {changeBytes !== null && <p>{formatChange(changeBytes)}</p>}
      <p className={changeBytes === null ? "text-muted" : "text-muted text-xs max-sm:hidden"}>{ends}</p>
    </>
  );
}

const NOT_COMPARED = <span className="text-muted">not compared</span>;

function subject(change: IndexChange): ReactNode {
  const { events, findingsOpened, findingsClosed } = change;
  return (
    <div className="wrap-anywhere">
      <div className="flex flex-wrap items-baseline gap-x-2 gap-y-0.5">
        <NameLink href={`/indexes/${change.indexId}`}>{change.name}</NameLink>
        {change.isPartitioned && <Tag>total of its partitions</Tag>}
        {events.map((event) => (
          <Tag key={event}>{event.replace("-", " ")}</Tag>
        ))}
        {findingsOpened > 0 && <Tag warning>{formatCounted(findingsOpened, "finding")} opened</Tag>}
        {findingsClosed > 0 && <Tag>{formatCounted(findingsClosed, "finding")} closed</Tag>}
      </div>
      <IndexPlace index={change} />
      <p className="text-xs">{describeMethodChange(change)}</p>
      {change.reclaimableChangeBytes !== null && (
        <p className="text-xs sm:hidden">Bloat: {formatChange(change.reclaimableChangeBytes)}</p>
      )}
    </div>
  );
}

const COLUMNS: Column<IndexChange>[] = [
  { header: "Index", fill: true, cell: subject },
  {
    header: "Size",
    numeric: true,
    // An index that is seen for the first time may be old, so its size is no growth.
    cell: (change) =>
      figure(
        change.before ? change.sizeChangeBytes : null,
        bothEnds(change, ({ sizeBytes }) => formatBytes(sizeBytes)),
      ),
  },
  {
    header: "Bloat",
    term: "bloat",
    numeric: true,
    from: "sm",
    cell: (change) =>
      describeMethodChange(change)
        ? NOT_COMPARED
        : figure(
            change.reclaimableChangeBytes,
            bothEnds(change, ({ reclaimableBytes }) => formatBytes(reclaimableBytes)),
          ),
  },
  {
    header: "Density",
    term: "density",
    numeric: true,
    from: "md",
    cell: (change) =>
      describeMethodChange(change)
        ? NOT_COMPARED
        : bothEnds(change, ({ leafDensityPercent }) => formatPercent(leafDensityPercent)),
  },
  {
    header: "Source",
    term: "source",
    from: "lg",
    cell: (change) => <span className="text-muted">{sources(change)}</span>,
  },
];

export function ChangeTable({ changes }: { changes: IndexChange[] }): ReactNode {
  return <Table label="Changes" columns={COLUMNS} rows={changes} rowKey={({ indexId }) => indexId} />;
}
