import type { ReactNode } from "react";
import { formatBytes, formatCount } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import type { TablePartition } from "@/server/tables/model.ts";
import { Card } from "../ui/card.tsx";
import { NameLink } from "../ui/link.tsx";
import { Pager } from "../ui/pager.tsx";
import { pageParameter } from "../ui/paging.ts";
import { type Column, Table } from "../ui/table.tsx";
import { defineView } from "../ui/view.ts";

export const PARTITIONS_PER_PAGE = 20;

export const tableView = defineView({ page: pageParameter });

const COLUMNS: Column<TablePartition>[] = [
  {
    header: "Partition",
    fill: true,
    cell: ({ id, schema, name }) => (
      <span className="wrap-anywhere">
        <NameLink href={`/tables/${id}`}>
          {schema}.{name}
        </NameLink>
      </span>
    ),
  },
  { header: "Table size", numeric: true, from: "md", cell: ({ heapBytes }) => formatBytes(heapBytes) },
  { header: "Indexes", numeric: true, from: "sm", cell: ({ indexCount }) => formatCount(indexCount) },
  { header: "Index size", numeric: true, cell: ({ indexBytes }) => formatBytes(indexBytes) },
  { header: "Bloat", numeric: true, cell: ({ reclaimableBytes }) => formatBytes(reclaimableBytes) },
];

export function TablePartitions({
  tableId,
  page,
}: {
  tableId: number;
  page: Page<TablePartition>;
}): ReactNode {
  return (
    <Card title="Partitions" description="Open a partition to see the indexes that it alone has.">
      <Table label="Partitions" columns={COLUMNS} rows={page.items} rowKey={({ id }) => id} />
      <Pager page={page} hrefFor={(number) => tableView.href(`/tables/${tableId}`, { page: number })} />
    </Card>
  );
}
