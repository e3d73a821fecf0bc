import type { ReactNode } from "react";
import { CompareBar } from "@/components/compare/compare-controls.tsx";
import type { IndexQuery, IndexSort, WatchedIndex, WatchedTable } from "@/server/indexes/model.ts";
import { formatCount, formatCounted } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import { Pager } from "../ui/pager.tsx";
import type { Column } from "../ui/table.tsx";
import { IndexFilters } from "./index-filters.tsx";
import { IndexTable } from "./index-table.tsx";
import { type IndexView, indexView } from "./index-view.ts";

const NOTHING = {
  present: "The last snapshot found none.",
  skipped: "No index was skipped.",
  dropped: "No index has been dropped while Leafwatch was watching.",
};

export interface IndexBrowserProps {
  title: "Indexes" | "Partitions";
  path: string;
  /** The database filter's choices. */
  databases?: string[];
  view: IndexView;
  /** What the view asks of the API. */
  query: IndexQuery;
  indexes: Page<WatchedIndex>;
  /** Shown in place of `indexes`, when the view is grouped. */
  tables?: Page<WatchedTable> | null;
}

function describeNothing({ search, finding, state }: IndexView): string {
  if (search) return `Nothing matches “${search}”. Try part of a name.`;
  return finding ? `No index here has ${finding === "any" ? "an" : "such an"} open finding.` : NOTHING[state];
}

function describeRows(indexes: WatchedIndex[]): string {
  return [
    indexes.some(({ partitionCount }) => partitionCount !== null) &&
      "A partitioned index is the sum of its partitions, which its page lists. Totals count them once.",
    indexes.some(({ latest }) => latest?.source === "estimate") &&
      "An estimate comes from the catalog, and cannot tell density or fragmentation.",
    indexes.some(({ unchangedAt }) => unchangedAt) &&
      "Unchanged: its table has shown no writes and no vacuum since, so it was not read again.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function IndexBrowser({
  title,
  path,
  databases = [],
  view,
  query,
  indexes,
  tables,
}: IndexBrowserProps): ReactNode {
  function sortFor(sort: IndexSort): Column<WatchedIndex>["sort"] {
    const isCurrent = sort === view.sort;
    const ascends = isCurrent ? view.order === "desc" : sort === "name" || sort === "density";
    const href = indexView.href(path, { ...view, sort, order: ascends ? "asc" : "desc", page: 1 });
    return { href, order: isCurrent ? view.order : null };
  }
  const shown = tables ? tables.items.flatMap((table) => table.indexes) : indexes.items;
  const hrefFor = ({ database, table }: WatchedTable): string =>
    `${indexView.href(path, { ...view, group: "none", database, search: view.search || table, page: 1 })}#indexes`;
  return (
    <Card
      id={title.toLowerCase()}
      title={title}
      description={`${formatCount(indexes.total)} ${view.state}${view.search || view.finding ? " and matching" : ""}${tables ? `, on ${formatCounted(tables.total, "table")}` : ""}${view.database && ` in ${view.database}`}`}
      actions={
        <>
          <IndexFilters databases={databases} canGroup={title === "Indexes"} />
          {shown.length > 0 && (
            <ExportMenu
              label="Every matching index"
              path="/indexes"
              query={query}
              others={tables ? [{ label: "Totals by table", path: "/tables", query }] : []}
            />
          )}
        </>
      }
      footer={describeRows(shown)}
    >
      {shown.length > 0 ? (
        <IndexTable
          label={title}
          indexes={shown}
          groups={tables ? { tables: tables.items, hrefFor } : undefined}
          withTicks
          withDatabase={databases.length > 1 && !view.database}
          sortFor={sortFor}
        />
      ) : (
        <CardEmpty>{describeNothing(view)}</CardEmpty>
      )}
      <CompareBar />
      <Pager page={tables ?? indexes} hrefFor={(page) => indexView.href(path, { ...view, page })} />
    </Card>
  );
}
