import { formatCountName } from "@/server/catalog/format/labels.ts";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import { type HistoryFigure, WATCHED_COUNTS } from "@/server/history/model.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import type { SeriesPoint } from "../charts/series.ts";
import type { TimeChartProps } from "../charts/time-chart.tsx";
import type { TermName } from "../ui/glossary.ts";

export interface HistoryChart extends Pick<TimeChartProps, "label" | "secondLabel" | "unit" | "reference"> {
  description: string;
  term?: TermName;
  /** Under which name its extremes are kept. */
  figure: HistoryFigure;
  read: (measurement: Measurement) => Pick<SeriesPoint, "value" | "margin" | "second">;
}

const COUNT_MEANINGS: Record<keyof typeof WATCHED_COUNTS, string> = {
  gin: "New entries wait here, and every search reads them all.",
  hash: "Chained to full buckets. Each lengthens a lookup.",
  gist: "Out of the tree, and waiting to be reused.",
  spgist: "Emptied by VACUUM, and waiting to be reused.",
  brin: "They hold the summaries of the table's block ranges.",
};

function isWatchedKind(accessMethod: string): accessMethod is keyof typeof WATCHED_COUNTS {
  return Object.hasOwn(WATCHED_COUNTS, accessMethod);
}

const SIZE: HistoryChart = {
  label: "Size",
  figure: "sizeBytes",
  secondLabel: "After a rebuild",
  unit: "bytes",
  description: "On disk, free pages included.",
  read: ({ sizeBytes, rebuiltBytes, rebuiltMarginBytes }) => ({
    value: sizeBytes,
    second: { value: rebuiltBytes, margin: rebuiltMarginBytes },
  }),
};

function btreeCharts(fillFactorPercent: number | null): HistoryChart[] {
  return [
    {
      label: "Leaf density",
      figure: "leafDensityPercent",
      term: "density",
      unit: "percent",
      description: "How full the leaf pages are. A fresh build starts at the fill factor.",
      reference:
        fillFactorPercent === null
          ? undefined
          : { value: fillFactorPercent, label: `Fill factor ${fillFactorPercent}%` },
      read: (point) => ({ value: point.leafDensityPercent, margin: point.densityMarginPoints }),
    },
    {
      label: "Fragmentation",
      figure: "leafFragmentationPercent",
      term: "fragmentation",
      unit: "percent",
      description: "Leaves whose next leaf lies earlier in the file.",
      read: (point) => ({ value: point.leafFragmentationPercent, margin: point.fragmentationMarginPoints }),
    },
  ];
}

export function historyCharts({ accessMethod, fillFactorPercent }: WatchedIndex): HistoryChart[] {
  if (accessMethod === "btree") return [SIZE, ...btreeCharts(fillFactorPercent)];
  if (!isWatchedKind(accessMethod)) return [SIZE];
  const countName = WATCHED_COUNTS[accessMethod];
  return [
    {
      label: formatCountName(countName),
      unit: "count",
      description: COUNT_MEANINGS[accessMethod],
      figure: "watchedPages",
      read: ({ counts }) => ({ value: counts?.[countName] ?? null }),
    },
    {
      label: "Free space",
      figure: "freePercent",
      term: "free space",
      unit: "percent",
      description: "The share of usable space that holds nothing.",
      read: (point) => ({ value: point.freePercent, margin: point.freeMarginPoints }),
    },
    SIZE,
  ];
}
