import type { ReactNode } from "react";
import { Link, TextLink } from "@/components/ui/link.tsx";
import { formatDensity } from "@/server/catalog/format.ts";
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

interface TableGroupsProps {
  label: string;
  /** Those of the indexes. A table's row has its totals in them. */
  columns: Column<WatchedIndex>[];
  tables: WatchedTable[];
  withDatabase?: boolean;
}

type Row = WatchedTable | WatchedIndex;

const isTable = (row: Row): row is WatchedTable => "indexes" in row;

function bloat({ reclaimableBytes, sizeBytes }: WatchedTable): string {
  if (!reclaimableBytes || !sizeBytes) return reclaimableBytes === 0 ? "none" : UNKNOWN;
  return `${formatBytes(reclaimableBytes)} (${formatShare(reclaimableBytes, sizeBytes)})`;
}

/** By the header of the column. */
const TOTALS: Record<string, (table: WatchedTable) => ReactNode> = {
  Bloat: bloat,
  Size: ({ sizeBytes }) => formatBytes(sizeBytes),
  Density: formatDensity,
  Fragmentation: ({ leafFragmentationPercent }) => formatPercent(leafFragmentationPercent),
  "Index scans": ({ scanCount }) => formatCount(scanCount),
  "Measured in": ({ scanMs }) => formatDuration(scanMs),
};

function TableName({ table, withDatabase }: { table: WatchedTable; withDatabase?: boolean }): ReactNode {
  const counted = formatCounted(table.indexCount, "index", "indexes");
  return (
    <div data-group className="flex flex-wrap items-center gap-x-2">
      <Link href={`/tables/${table.tableId}`} className="wrap-anywhere font-semibold hover:underline">
        {table.tableSchema}.{table.table}
      </Link>
      {table.isPartitioned && <Tag>partitioned</Tag>}
      <span className="wrap-anywhere text-muted text-xs">
        {withDatabase && `${table.database} · `}
        {table.indexCount > table.indexes.length ? (
          <TextLink href={`/tables/${table.tableId}`}>
            first {formatCount(table.indexes.length)} of {counted}
          </TextLink>
        ) : (
          counted
        )}
      </span>
    </div>
  );
}

export function TableGroupsTable({ label, columns, tables, withDatabase }: TableGroupsProps): ReactNode {
  const grouped = columns.map(
    ({ cell, margin: _, ...column }): Column<Row> => ({
      ...column,
      cell(row) {
        if (!isTable(row)) return cell(row);
        if (column.fill) return <TableName table={row} withDatabase={withDatabase} />;
        const total = TOTALS[column.header]?.(row);
        return total === UNKNOWN ? total : <span className="font-semibold">{total}</span>;
      },
    }),
  );
  return (
    // A table has up to eleven rows, so a page of tables scrolls within about one screen.
    <div className="*:max-h-250 [&_tr:has([data-group])]:bg-subtle">
      <Table
        label={label}
        columns={grouped}
        rows={tables.flatMap((table): Row[] => [table, ...table.indexes])}
        rowKey={(row) => (isTable(row) ? JSON.stringify([row.database, row.tableSchema, row.table]) : row.id)}
      />
    </div>
  );
}
