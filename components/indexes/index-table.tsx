import clsx from "clsx";
import type { ReactNode } from "react";
import { Sparkline } from "@/components/charts/sparkline.tsx";
import { CompareTick } from "@/components/compare/compare-controls.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { Caveat } from "@/components/ui/term.tsx";
import { formatGain, rebuildEffect } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import { isEmptyIndex } from "@/server/indexes/format.ts";
import type { IndexSort, WatchedIndex } from "@/server/indexes/model.ts";
import {
  formatBytes,
  formatDuration,
  formatPercent,
  formatShare,
  UNKNOWN,
} from "@/server/platform/format/quantities.ts";
import { marginOf } from "./key-figures.tsx";
import { NameCell, SourceAndAge } from "./name-cell.tsx";
import { type TableGroups, TableGroupsTable } from "./table-groups.tsx";

function GainCell({ latest }: { latest: Measurement | null }): ReactNode {
  const effect = rebuildEffect(latest);
  return (
    <div className="flex items-center justify-end">
      {latest?.caveat && <Caveat text={latest.caveat} />}
      <p className={clsx(effect?.kind === "shrinks" ? "font-medium" : "text-muted")}>
        {effect ? formatGain(effect) : UNKNOWN}
      </p>
    </div>
  );
}

function gainMargin(latest: Measurement | null): string | null {
  return latest?.rebuiltMarginBytes ? `± ${formatBytes(latest.rebuiltMarginBytes)}` : null;
}

/** The gain as a share of today's size. */
function GainShareCell({ latest }: { latest: Measurement | null }): ReactNode {
  const effect = rebuildEffect(latest);
  if (effect?.kind !== "shrinks") return null;
  return (
    <div className="flex items-center justify-end gap-2">
      <span className="h-1.5 w-10 overflow-hidden rounded-full bg-line max-xl:hidden" aria-hidden>
        <span
          className="block h-full bg-accent"
          style={{ width: `${(100 * effect.changeBytes) / effect.sizeBytes}%` }}
        />
      </span>
      <span className="min-w-8">{formatShare(effect.changeBytes, effect.sizeBytes)}</span>
    </div>
  );
}

const NOT_APPLICABLE = (
  <span className="text-muted" title="Only B-trees have this figure">
    n/a
  </span>
);

function gain(index: WatchedIndex): ReactNode {
  if (index.droppedAt) return null;
  return accessMethodOf(index).isPredicted ? <GainCell latest={index.latest} /> : NOT_APPLICABLE;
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
      term: "bloat",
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
      margin: ({ latest }) => marginOf(latest?.densityMarginPoints ?? latest?.freeMarginPoints),
    },
    { header: "Trend", from: "xl", cell: trend },
    {
      ...figure("Fragmentation", "fragmentation"),
      from: "lg",
      term: "fragmentation",
      cell: (index) => leafFigure(index, "leafFragmentationPercent"),
      margin: ({ latest }) => marginOf(latest?.fragmentationMarginPoints),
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
