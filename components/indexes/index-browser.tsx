import type { ReactNode } from "react";
import { CompareBar } from "@/components/compare/compare-controls.tsx";
import type {
  IndexCounts,
  IndexQuery,
  IndexSort,
  WatchedIndex,
  WatchedTable,
} from "@/server/indexes/model.ts";
import { formatCount, formatCounted } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import { Link } from "../ui/link.tsx";
import { Pager } from "../ui/pager.tsx";
import type { Column } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";
import { IndexFilters } from "./index-filters.tsx";
import { IndexTable } from "./index-table.tsx";
import { canHideEmpty, type IndexView, indexView } from "./index-view.ts";

const NOTHING = {
  present: "The last snapshot found no indexes.",
  skipped: "No index was skipped.",
  dropped: "No index has been dropped while Leafwatch was watching.",
};

/** What a first click on a column's heading sorts by, where that is not the largest first. */
const ASCENDING_FIRST: IndexSort[] = ["name", "density", "lastUsed"];

export interface IndexList {
  path: string;
  view: IndexView;
  /** What the view asks of the API. */
  query: IndexQuery;
  indexes: Page<WatchedIndex>;
  /** Shown in place of `indexes`, when the view is grouped. */
  tables: Page<WatchedTable> | null;
  counts: IndexCounts;
}

interface IndexBrowserProps extends IndexList {
  title: "Indexes" | "Partitions";
  /** The database filter's choices. */
  databases?: string[];
}

function hiddenCount({ query, counts }: IndexList): number {
  return query.empty === "hide" ? counts.emptyCount : 0;
}

function describeNothing(list: IndexList): string {
  const { search, finding, state } = list.view;
  if (search) return `Nothing matches “${search}”. Try part of a name.`;
  if (finding) return `No index here has ${finding === "any" ? "an" : "such an"} open finding.`;
  return hiddenCount(list) > 0 ? "Every index here is empty." : NOTHING[state];
}

/** "63 of 1,163 indexes in shop, in 43 rows". */
function describeCounts(list: IndexList): string {
  const { view, counts, indexes, tables } = list;
  const shownCount = counts.indexCount - hiddenCount(list);
  const kind = [(view.search || view.finding) && "matching", view.state !== "present" && view.state];
  const noun = [...kind, counts.indexCount === 1 ? "index" : "indexes"].filter(Boolean).join(" ");
  return [
    shownCount < counts.indexCount && `${formatCount(shownCount)} of `,
    `${formatCount(counts.indexCount)} ${noun}`,
    view.database && ` in ${view.database}`,
    tables && `, on ${formatCounted(tables.total, "table")}`,
    !tables && indexes.total !== shownCount && `, in ${formatCounted(indexes.total, "row")}`,
    indexes.total !== shownCount &&
      ". A partitioned index has one row, and each of its partitions is counted",
  ]
    .filter(Boolean)
    .join("");
}

function ViewLink(props: { list: IndexList; to: Partial<IndexView>; children: ReactNode }): ReactNode {
  const href = indexView.href(props.list.path, { ...props.list.view, ...props.to, offset: 0 });
  return (
    <Link className="link" href={href} scroll={false}>
      {props.children}
    </Link>
  );
}

function EmptyIndexes({ list }: { list: IndexList }): ReactNode {
  const { view, counts } = list;
  if (counts.emptyCount === 0 || !canHideEmpty(view)) return null;
  const isHidden = view.empty === "hide";
  return (
    <p className="border-t px-4 py-2 text-muted text-sm">
      {formatCounted(counts.emptyCount, "empty index is", "empty indexes are")}{" "}
      {isHidden ? "hidden" : "included"}.{" "}
      <ViewLink list={list} to={{ empty: isHidden ? "show" : "hide" }}>
        {isHidden ? "Show" : "Hide"} empty indexes
      </ViewLink>
    </p>
  );
}

function RowNotes({ indexes }: { indexes: WatchedIndex[] }): ReactNode {
  const [since] = indexes.flatMap(({ usage }) => usage?.observedSince ?? []).sort();
  return (
    <>
      {since && (
        <>
          Index scans are summed over the cluster's watched nodes. Leafwatch first read the counters{" "}
          <Age at={since} />. The counts include scans from before then.
        </>
      )}
      {indexes.some(({ usage, droppedAt }) => !usage && !droppedAt) &&
        " Index scans are unknown where the server's counters could not be read."}
      {indexes.some(({ latest }) => latest?.source === "estimate") &&
        " An estimate comes from the catalog, so it has no leaf density or fragmentation."}
      {indexes.some(({ latest }) => latest?.isDensityImplied) &&
        " A density with ≈ is implied by the row sample, which reads no leaf pages."}
      {indexes.some(({ unchangedAt }) => unchangedAt) &&
        " An unchanged index was not read again, since its table has had no writes and no vacuum."}
    </>
  );
}

export function IndexBrowser({ title, databases = [], ...list }: IndexBrowserProps): ReactNode {
  const { path, view, indexes, tables } = list;
  function sortFor(sort: IndexSort): Column<WatchedIndex>["sort"] {
    const isCurrent = sort === view.sort;
    const ascends = isCurrent ? view.order === "desc" : ASCENDING_FIRST.includes(sort);
    const href = indexView.href(path, { ...view, sort, order: ascends ? "asc" : "desc", offset: 0 });
    return { href, order: isCurrent ? view.order : null };
  }
  const pageHref = (page: number): string =>
    indexView.href(path, { ...view, offset: Math.max(0, Math.round((page - 1) * indexes.limit)) });
  const shown = tables ? tables.items.flatMap((table) => table.indexes) : indexes.items;
  const query = { ...list.query, empty: undefined };
  return (
    <Card
      id={title.toLowerCase()}
      title={title}
      description={
        <>
          {describeCounts(list)}.{" "}
          {shown.length > 1 &&
            (view.sort === "findings" ? (
              "Sorted by worst finding, then by bloat."
            ) : (
              <ViewLink list={list} to={{ sort: "findings", order: "desc" }}>
                Sort by worst finding
              </ViewLink>
            ))}
        </>
      }
      actions={
        <>
          <IndexFilters databases={databases} canGroup={title === "Indexes"} />
          {shown.length + hiddenCount(list) > 0 && (
            <ExportMenu
              label="Every matching index"
              path="/indexes"
              query={query}
              others={tables ? [{ label: "Totals by table", path: "/tables", query }] : []}
            />
          )}
        </>
      }
      footer={shown.length > 0 && <RowNotes indexes={shown} />}
    >
      {shown.length > 0 ? (
        <IndexTable
          label={title}
          indexes={shown}
          tables={tables?.items}
          withTicks
          withDatabase={databases.length > 1 && !view.database}
          sortFor={sortFor}
        />
      ) : (
        <CardEmpty>{describeNothing(list)}</CardEmpty>
      )}
      <EmptyIndexes list={list} />
      <CompareBar />
      <Pager page={tables ?? indexes} hrefFor={pageHref} />
    </Card>
  );
}
