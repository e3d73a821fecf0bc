import type { ReactNode } from "react";
import type { Page } from "@/server/platform/model/paging.ts";
import type { MeasuredTable } from "@/server/tables/model.ts";
import { rangeParameter, type TimeRange } from "../charts/time-range.ts";
import { Card } from "../ui/card.tsx";
import { Pager } from "../ui/pager.tsx";
import { pageParameter } from "../ui/paging.ts";
import { type Column, Table } from "../ui/table.tsx";
import { defineView } from "../ui/view.ts";
import { INDEX_BLOAT, INDEX_SIZE, NameCell, TABLE_BLOAT, TABLE_SIZE } from "./table-columns.tsx";

export const PARTITIONS_PER_PAGE = 10;

export const tableView = defineView({ page: pageParameter, range: rangeParameter });

const COLUMNS: Column<MeasuredTable>[] = [
  { header: "Partition", fill: true, cell: (table) => <NameCell table={table} /> },
  TABLE_SIZE,
  TABLE_BLOAT,
  INDEX_SIZE,
  INDEX_BLOAT,
];

export function TablePartitions({
  tableId,
  page,
  range,
}: {
  tableId: number;
  page: Page<MeasuredTable>;
  range: TimeRange;
}): ReactNode {
  return (
    <Card
      title="Partitions"
      description="Those with the most bloat come first. Open a partition to see the indexes that it alone has."
    >
      <Table
        label="Partitions"
        columns={COLUMNS}
        rows={page.items}
        rowKey={({ id }) => id}
        empty="It has no partitions."
      />
      <Pager
        page={page}
        hrefFor={(number) => tableView.href(`/tables/${tableId}`, { page: number, range })}
      />
    </Card>
  );
}
