import type { ReactNode } from "react";
import { Sparkline } from "@/components/charts/sparkline.tsx";
import { CompareTick } from "@/components/compare/compare-controls.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { formatDensity } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import { isEmptyIndex } from "@/server/indexes/format.ts";
import type { IndexSort, WatchedIndex, WatchedTable } from "@/server/indexes/model.ts";
import { formatMarginPoints, formatPercent } from "@/server/platform/format/quantities.ts";
import { BLOAT, LAST_USED, Margin, NOT_APPLICABLE, SCANS, SIZE } from "./index-columns.tsx";
import { NameCell, SourceAndAge } from "./name-cell.tsx";
import { TableGroupsTable } from "./table-groups.tsx";

function withMargin(figure: ReactNode, points: number | null | undefined): ReactNode {
  const text = points ? formatMarginPoints(points) : null;
  return text ? (
    <>
      {figure}
      <Margin text={text} />
    </>
  ) : (
    figure
  );
}

function density(index: WatchedIndex): ReactNode {
  if (index.latest?.isDensityImplied)
    return <span title="Implied by the row sample">{formatDensity(index.latest)}</span>;
  const freePercent = index.latest?.freePercent ?? null;
  return freePercent === null
    ? leafFigure(index, "leafDensityPercent")
    : `${formatPercent(freePercent)} free`;
}

function leafFigure(
  index: WatchedIndex,
  figure: "leafDensityPercent" | "leafFragmentationPercent",
): ReactNode {
  if (!accessMethodOf(index).hasLeaves) return NOT_APPLICABLE;
  if (index.latest && isEmptyIndex(index.latest)) return <span className="text-muted">empty</span>;
  return formatPercent(index.latest?.[figure] ?? null);
}

/** Earlier densities are no trend of an index that is now only estimated. */
function trend({ latest, recentDensityPercents }: WatchedIndex): ReactNode {
  return latest?.source !== "estimate" && <Sparkline percents={recentDensityPercents} />;
}

const TREND: Column<WatchedIndex> = { header: "Trend", from: "xl", cell: trend };

interface IndexTableProps {
  label: string;
  indexes: WatchedIndex[];
  withServer?: boolean;
  withDatabase?: boolean;
  /** Puts the indexes under their tables. */
  tables?: WatchedTable[];
  /** Lets rows be ticked for a comparison. */
  withTicks?: boolean;
  sortFor?: (sort: IndexSort) => Column<WatchedIndex>["sort"];
}

export function IndexTable({
  label,
  indexes,
  withServer,
  withDatabase,
  tables,
  withTicks,
  sortFor,
}: IndexTableProps): ReactNode {
  const figure = (header: string, sort: IndexSort): Omit<Column<WatchedIndex>, "cell"> => ({
    header,
    numeric: true,
    sort: sortFor?.(sort),
  });
  const leading: Column<WatchedIndex>[] = [
    {
      header: "Index",
      fill: true,
      sort: sortFor?.("name"),
      cell: (index) => (
        <div className="flex items-start gap-2.5">
          {withTicks && <CompareTick id={index.id} name={index.name} />}
          <div className="min-w-0 grow">
            <NameCell {...{ index, withServer, withDatabase, tables }} />
          </div>
        </div>
      ),
    },
    { ...BLOAT, sort: sortFor?.("reclaimable") },
    { ...SIZE, sort: sortFor?.("size") },
  ];
  const fragmentation: Column<WatchedIndex> = {
    ...figure("Fragmentation", "fragmentation"),
    from: "xl",
    term: "fragmentation",
    cell: (index) =>
      withMargin(leafFigure(index, "leafFragmentationPercent"), index.latest?.fragmentationMarginPoints),
  };
  const hasFragmentation = indexes.some(
    ({ latest }) =>
      latest?.source &&
      latest.source !== "estimate" &&
      (latest.source !== "rows" || latest.leafFragmentationPercent !== null),
  );
  const fromPages: Column<WatchedIndex>[] = [
    {
      ...figure("Density", "density"),
      from: "md",
      term: "density",
      cell: (index) =>
        withMargin(density(index), index.latest?.densityMarginPoints ?? index.latest?.freeMarginPoints),
    },
    ...(indexes.some(({ recentDensityPercents }) => recentDensityPercents.length > 1) ? [TREND] : []),
    ...(hasFragmentation ? [fragmentation] : []),
  ];
  // Where no page was read, these columns would only repeat "unknown".
  const hasPageFigures = indexes.some(({ latest }) => latest?.source && latest.source !== "estimate");
  const columns: Column<WatchedIndex>[] = [
    ...leading,
    ...(hasPageFigures ? fromPages : []),
    { ...SCANS, sort: sortFor?.("scans") },
    { ...LAST_USED, sort: sortFor?.("lastUsed") },
    {
      ...(hasPageFigures ? figure("Measured in", "scanTime") : { header: "Source", numeric: true }),
      from: "lg",
      term: "source",
      cell: (index) => <SourceAndAge index={index} isStacked />,
    },
  ];
  if (tables) return <TableGroupsTable {...{ label, columns, tables, withDatabase }} />;
  return <Table label={label} columns={columns} rows={indexes} rowKey={(index) => index.id} />;
}
