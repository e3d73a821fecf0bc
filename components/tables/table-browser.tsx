import type { ReactNode } from "react";
import type { Page } from "@/server/platform/model/paging.ts";
import type { MeasuredTable, TableQuery, TableSort } from "@/server/tables/model.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { Card } from "../ui/card.tsx";
import { Pager } from "../ui/pager.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { INDEX_BLOAT, INDEX_SIZE, NameCell, TABLE_BLOAT, TABLE_SIZE } from "./table-columns.tsx";
import { TableFilters } from "./table-filters.tsx";
import { type TableListView, tableListView } from "./table-view.ts";

export interface TableList {
  path: string;
  view: TableListView;
  query: Omit<TableQuery, "limit" | "offset">;
  tables: Page<MeasuredTable>;
  /** Those that have tables. */
  databases: string[];
}

export function TableBrowser({ path, view, query, tables, databases }: TableList): ReactNode {
  function sorted(sort: TableSort, column: Column<MeasuredTable>): Column<MeasuredTable> {
    const current = view.sort === sort ? view.order : null;
    const order = (current ?? (sort === "name" ? "desc" : "asc")) === "asc" ? "desc" : "asc";
    return {
      ...column,
      sort: { href: tableListView.href(path, { ...view, sort, order, page: 1 }), order: current },
    };
  }
  const columns = [
    sorted("name", {
      header: "Table",
      fill: true,
      cell: (table) => <NameCell table={table} withDatabase={databases.length > 1} />,
    }),
    sorted("size", TABLE_SIZE),
    sorted("bloat", TABLE_BLOAT),
    sorted("indexSize", INDEX_SIZE),
    INDEX_BLOAT,
  ];
  const isFiltered = query.search !== "" || query.database !== undefined || query.state !== "present";
  return (
    <Card
      id="tables"
      title="Tables"
      description="A table's size counts its TOAST table."
      actions={
        <>
          <TableFilters databases={databases} />
          {tables.total > 0 && (
            <ExportMenu label="Every table in this list" path="/tables/space" query={query} />
          )}
        </>
      }
    >
      <Table
        label="Tables"
        columns={columns}
        rows={tables.items}
        rowKey={({ id }) => id}
        empty={
          isFiltered
            ? "No table matches these filters."
            : "Leafwatch found no tables in the watched databases."
        }
      />
      <Pager page={tables} hrefFor={(page) => tableListView.href(path, { ...view, page })} />
    </Card>
  );
}
