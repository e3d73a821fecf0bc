import type { SeriesPoint } from "@/components/charts/series.ts";
import type { TimeChartProps } from "@/components/charts/time-chart.tsx";
import type { TermName } from "@/components/ui/glossary.ts";
import { formatCountName } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import type { HistoryFigure } from "@/server/history/model.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";

export interface HistoryChart extends Pick<TimeChartProps, "label" | "secondLabel" | "unit" | "reference"> {
  description: string;
  term?: TermName;
  /** Under which name its extremes are kept. */
  figure: HistoryFigure;
  read: (measurement: Measurement) => Pick<SeriesPoint, "value" | "margin" | "second">;
}

export const SIZE_CHART: HistoryChart = {
  label: "Size",
  figure: "sizeBytes",
  secondLabel: "Size after rebuild",
  unit: "bytes",
  description: "On disk, free pages included.",
  read: ({ sizeBytes, rebuiltBytes, rebuiltMarginBytes }) => ({
    value: sizeBytes,
    second: { value: rebuiltBytes, margin: rebuiltMarginBytes },
  }),
};

function leafCharts({ fillFactorPercent, latest }: WatchedIndex): HistoryChart[] {
  const isImplied = latest?.isDensityImplied === true;
  return [
    {
      label: isImplied ? "Implied leaf density" : "Leaf density",
      figure: "leafDensityPercent",
      term: "density",
      unit: "percent",
      description: isImplied
        ? "How full the index would be with the entries of live rows alone. It comes from the row sample."
        : "How full the leaf pages are. A fresh build starts at its fillfactor.",
      reference:
        fillFactorPercent === null
          ? undefined
          : { value: fillFactorPercent, label: `fillfactor ${fillFactorPercent}` },
      read: (point) => ({ value: point.leafDensityPercent, margin: point.densityMarginPoints }),
    },
    {
      label: "Leaf fragmentation",
      figure: "leafFragmentationPercent",
      term: "fragmentation",
      unit: "percent",
      description: "Leaf pages whose right sibling lies earlier in the file.",
      read: (point) => ({ value: point.leafFragmentationPercent, margin: point.fragmentationMarginPoints }),
    },
  ];
}

function rangeCharts({ latest }: WatchedIndex): HistoryChart[] {
  const now: HistoryChart = {
    label: "Table read by a search",
    figure: "searchReadPercent",
    secondLabel: "After rebuild",
    unit: "percent",
    description: "The share of the table that a search for one value reads.",
    read: (point) => ({
      value: point.searchReadPercent,
      margin: point.searchReadMarginPoints,
      second: { value: point.rebuiltReadPercent, margin: null },
    }),
  };
  const rebuilt: HistoryChart = {
    label: "Table read by a search, after rebuild",
    figure: "rebuiltReadPercent",
    unit: "percent",
    description:
      "What a search for one value would read with fresh summaries. It comes from the table's rows.",
    read: (point) => ({ value: point.rebuiltReadPercent, margin: point.searchReadMarginPoints }),
  };
  return [
    latest?.searchReadPercent === null && latest.rebuiltReadPercent !== null ? rebuilt : now,
    {
      label: "Unsummarized ranges",
      figure: "unsummarizedPercent",
      unit: "percent",
      description: "The share of the table that has no summary. Every search reads it.",
      read: (point) => ({ value: point.unsummarizedPercent }),
    },
  ];
}

/** The figures that show how this kind of index decays. */
export function decayCharts(index: WatchedIndex): HistoryChart[] {
  const { hasLeaves, watchedCount } = accessMethodOf(index);
  if (hasLeaves) return leafCharts(index);
  if (
    accessMethodOf(index).hasBlockRanges &&
    (index.latest?.rebuiltReadPercent ?? index.latest?.unsummarizedPercent ?? null) !== null
  )
    return rangeCharts(index);
  if (!watchedCount) return [];
  return [
    ...(typeof index.latest?.rebuiltBytes === "number" ? [SIZE_CHART] : []),
    {
      label: formatCountName(watchedCount.name),
      unit: "count",
      description: watchedCount.meaning,
      figure: "watchedPages",
      read: ({ counts }) => ({ value: counts?.[watchedCount.name] ?? null }),
    },
    {
      label: "Free space",
      figure: "freePercent",
      term: "free space",
      unit: "percent",
      description: "The share of usable space that is empty.",
      read: (point) => ({ value: point.freePercent, margin: point.freeMarginPoints }),
    },
  ];
}
