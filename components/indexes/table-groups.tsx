import type { ReactNode } from "react";
import { TextLink } from "@/components/ui/link.tsx";
import type { WatchedIndex, WatchedTable } from "@/server/indexes/model.ts";
import {
  formatBytes,
  formatCount,
  formatCounted,
  formatDuration,
  formatPercent,
  formatShare,
  UNKNOWN,
} from "@/server/platform/format/quantities.ts";
import { Tag } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";

export interface TableGroups {
  tables: WatchedTable[];
  /** Where all of a table's indexes are listed. */
  hrefFor: (table: WatchedTable) => string;
}

interface TableGroupsProps {
  label: string;
  /** Those of the indexes. A table's row has its totals in them. */
  columns: Column<WatchedIndex>[];
  groups: TableGroups;
  withDatabase?: boolean;
}

type Row = WatchedTable | WatchedIndex;

const isTable = (row: Row): row is WatchedTable => "indexes" in row;

function gain({ reclaimableBytes }: WatchedTable): string {
  return reclaimableBytes === 0 ? "none" : formatBytes(reclaimableBytes);
}

/** By the header of the column. */
const TOTALS: Record<string, (table: WatchedTable) => ReactNode> = {
  "Rebuild gain": gain,
  "Of size": ({ reclaimableBytes, sizeBytes }) =>
    reclaimableBytes && sizeBytes ? formatShare(reclaimableBytes, sizeBytes) : null,
  Size: ({ sizeBytes }) => formatBytes(sizeBytes),
  Density: ({ leafDensityPercent }) => formatPercent(leafDensityPercent),
  Fragmentation: ({ leafFragmentationPercent }) => formatPercent(leafFragmentationPercent),
  "Scan time": ({ scanMs }) => formatDuration(scanMs),
};

function TableName({
  table,
  groups,
  withDatabase,
}: Omit<TableGroupsProps, "label" | "columns"> & { table: WatchedTable }): ReactNode {
  const counted = formatCounted(table.indexCount, "index", "indexes");
  return (
    <div data-group className="flex flex-wrap items-center gap-x-2">
      <span className="wrap-anywhere font-semibold">
        {table.tableSchema}.{table.table}
      </span>
      {table.isPartitioned && <Tag>partitioned</Tag>}
      <span className="wrap-anywhere text-muted text-xs">
        {withDatabase && `${table.database} · `}
        {table.indexCount > table.indexes.length ? (
          <TextLink href={groups.hrefFor(table)}>
            first {formatCount(table.indexes.length)} of {counted}
          </TextLink>
        ) : (
          counted
        )}
      </span>
    </div>
  );
}

export function TableGroupsTable({ label, columns, ...props }: TableGroupsProps): ReactNode {
  const grouped = columns.map(
    ({ cell, margin, ...column }): Column<Row> => ({
      ...column,
      margin: margin && ((row) => (isTable(row) ? null : margin(row))),
      cell(row) {
        if (!isTable(row)) return cell(row);
        if (column.fill) return <TableName table={row} {...props} />;
        const total = TOTALS[column.header]?.(row);
        return total === UNKNOWN ? total : <span className="font-semibold">{total}</span>;
      },
    }),
  );
  return (
    <div className="[&_tr:has([data-group])]:bg-subtle">
      <Table
        label={label}
        columns={grouped}
        rows={props.groups.tables.flatMap((table): Row[] => [table, ...table.indexes])}
        rowKey={(row) => (isTable(row) ? JSON.stringify([row.database, row.tableSchema, row.table]) : row.id)}
      />
    </div>
  );
}
