import type { ReactNode } from "react";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import { isEmptyIndex } from "@/server/indexes/format.ts";
import type { IndexSort, WatchedIndex } from "@/server/indexes/model.ts";
import {
  formatBytes,
  formatDuration,
  formatMarginPoints,
  formatPercent,
} from "@/server/platform/format/quantities.ts";
import { Sparkline } from "../charts/sparkline.tsx";
import { CompareTick } from "../compare/compare-ticks.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { GainCell, GainShareCell, gainMargin } from "./gain-cell.tsx";
import { NameCell, SourceAndAge } from "./name-cell.tsx";
import { type TableGroups, TableGroupsTable } from "./table-groups.tsx";

const NOT_APPLICABLE = (
  <span className="text-muted" title="Only B-trees have this figure">
    n/a
  </span>
);

function gain(index: WatchedIndex): ReactNode {
  if (index.droppedAt) return null;
  return accessMethodOf(index).isPredicted ? <GainCell latest={index.latest} /> : NOT_APPLICABLE;
}

function points(marginPoints: number | null | undefined): string | null {
  return marginPoints ? formatMarginPoints(marginPoints) : null;
}

function density(index: WatchedIndex): ReactNode {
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

interface IndexTableProps {
  label: string;
  indexes: WatchedIndex[];
  withServer?: boolean;
  withDatabase?: boolean;
  /** Puts the indexes under their tables. */
  groups?: TableGroups;
  /** Lets rows be ticked for a comparison. */
  withTicks?: boolean;
  sortFor?: (sort: IndexSort) => Column<WatchedIndex>["sort"];
}

export function IndexTable({
  label,
  indexes,
  withServer,
  withDatabase,
  groups,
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
            <NameCell {...{ index, withServer, withDatabase, groups }} />
          </div>
        </div>
      ),
    },
    {
      ...figure("Rebuild gain", "reclaimable"),
      term: "rebuild gain",
      cell: gain,
      margin: ({ latest, droppedAt }) => (droppedAt ? null : gainMargin(latest)),
    },
    {
      header: "Of size",
      numeric: true,
      from: "sm",
      cell: ({ latest, droppedAt }) => !droppedAt && <GainShareCell latest={latest} />,
    },
    { ...figure("Size", "size"), from: "sm", cell: ({ latest }) => formatBytes(latest?.sizeBytes ?? null) },
  ];
  const fromPages: Column<WatchedIndex>[] = [
    {
      ...figure("Density", "density"),
      from: "sm",
      term: "density",
      cell: density,
      margin: ({ latest }) => points(latest?.densityMarginPoints ?? latest?.freeMarginPoints),
    },
    { header: "Trend", from: "xl", cell: trend },
    {
      ...figure("Fragmentation", "fragmentation"),
      from: "lg",
      term: "fragmentation",
      cell: (index) => leafFigure(index, "leafFragmentationPercent"),
      margin: ({ latest }) => points(latest?.fragmentationMarginPoints),
    },
    {
      ...figure("Scan time", "scanTime"),
      from: "xl",
      cell: ({ latest }) => formatDuration(latest?.scanMs ?? null),
    },
  ];
  // Where no page was read, these columns would only repeat "unknown".
  const hasPageFigures = indexes.some(({ latest }) => latest?.source && latest.source !== "estimate");
  const columns: Column<WatchedIndex>[] = [
    ...leading,
    ...(hasPageFigures ? fromPages : []),
    {
      header: "Source",
      from: "lg",
      term: "source",
      cell: (index) => (
        <div className="min-w-32">
          <SourceAndAge index={index} />
        </div>
      ),
    },
  ];
  if (groups) return <TableGroupsTable {...{ label, columns, groups, withDatabase }} />;
  return <Table label={label} columns={columns} rows={indexes} rowKey={(index) => index.id} />;
}
