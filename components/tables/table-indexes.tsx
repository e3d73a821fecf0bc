import clsx from "clsx";
import type { ReactNode } from "react";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Finding } from "@/server/findings/model.ts";
import { UNKNOWN, withUnbrokenSizes } from "@/server/platform/format/quantities.ts";
import type { TableIndex } from "@/server/tables/model.ts";
import { BLOAT, ENTRIES_WRITTEN, LAST_USED, SCANS, SIZE } from "../indexes/index-columns.tsx";
import { IndexBadges, SourceAndAge } from "../indexes/name-cell.tsx";
import { NameLink } from "../ui/link.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";
import { byKeys, sharedKeyCount } from "./shared-keys.ts";

function Keys({ index: { columns }, sharedCount }: { index: TableIndex; sharedCount: number }): ReactNode {
  if (!columns) return <span className="text-muted">{UNKNOWN}</span>;
  const { keys, included, predicate } = columns;
  return (
    <code className="wrap-anywhere flex flex-wrap items-baseline gap-1 whitespace-normal text-xs">
      {[...keys.entries()].map(([position, key]) => {
        const Key = position < sharedCount ? "mark" : "span";
        const look = Key === "mark" ? "border-accent/50 bg-accent/15 font-semibold" : "bg-subtle";
        return (
          <Key key={position} className={clsx("rounded border px-1.5 text-ink leading-5", look)}>
            {key}
            {position < keys.length - 1 && <span className="sr-only">, </span>}
          </Key>
        );
      })}
      {included.length > 0 && <span className="text-muted"> INCLUDE ({included.join(", ")})</span>}
      {predicate && <span className="text-muted"> WHERE {predicate}</span>}
    </code>
  );
}

function Name({ index, findings }: { index: TableIndex; findings: Finding[] }): ReactNode {
  const inherited = findings.filter(({ indexId }) => indexId === index.parent?.id);
  // The other kinds' figures are in the row already, and the verdict tells the first finding.
  const overlap = findings
    .slice(1)
    .find(
      ({ indexId, kind }) =>
        (indexId === index.id || indexId === index.parent?.id) &&
        (kind === "duplicate" || kind === "redundant"),
    );
  return (
    <div className="wrap-anywhere">
      <div className="flex flex-wrap items-center gap-x-2 gap-y-0.5">
        <NameLink href={`/indexes/${index.id}`}>{index.name}</NameLink>
        <IndexBadges index={{ ...index, findings: [...index.findings, ...inherited] }} />
      </div>
      <p className="text-muted text-xs">
        {describeKind(index)} · <SourceAndAge index={index} />
      </p>
      {overlap && <p className="text-xs">{withUnbrokenSizes(overlap.summary)}</p>}
    </div>
  );
}

function describeKind(index: TableIndex): string {
  const { label } = accessMethodOf(index);
  if (index.schema === "pg_toast") return `${label}, for TOAST`;
  return index.isUnique ? `${label}, ${index.isPrimary ? "primary key" : "unique"}` : label;
}

function leadingColumns(findings: Finding[], compared: TableIndex[]): Column<TableIndex>[] {
  const keys = (index: TableIndex): ReactNode => (
    <Keys index={index} sharedCount={sharedKeyCount(index, compared)} />
  );
  return [
    {
      header: "Index",
      fill: true,
      cell: (index) => (
        <>
          <Name {...{ index, findings }} />
          <div className="mt-1 lg:hidden">{keys(index)}</div>
        </>
      ),
    },
    { header: "Columns", from: "lg", cell: (index) => <div className="w-40 xl:w-64">{keys(index)}</div> },
  ];
}

export function TableIndexes({
  indexes,
  findings,
}: {
  indexes: TableIndex[];
  findings: Finding[];
}): ReactNode {
  const columns: Column<TableIndex>[] = [
    ...leadingColumns(findings, indexes),
    { ...SIZE, from: undefined },
    { ...BLOAT, from: "sm" },
    ENTRIES_WRITTEN,
    SCANS,
    LAST_USED,
  ];
  return (
    // A table can have any number of indexes, so a long list scrolls within about one screen.
    <div className="*:max-h-200">
      <Table
        label="Indexes"
        columns={columns}
        rows={byKeys(indexes)}
        rowKey={({ id }) => id}
        empty="Leafwatch watches no index on this table."
      />
    </div>
  );
}

export function DroppedIndexes({ indexes }: { indexes: TableIndex[] }): ReactNode {
  const columns: Column<TableIndex>[] = [
    ...leadingColumns([], []),
    SIZE,
    SCANS,
    {
      header: "Dropped",
      numeric: true,
      from: "md",
      cell: ({ droppedAt }) => droppedAt && <Age at={droppedAt} />,
    },
  ];
  return <Table capped label="Dropped indexes" columns={columns} rows={indexes} rowKey={({ id }) => id} />;
}
