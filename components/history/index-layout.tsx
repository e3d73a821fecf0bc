"use client";

import { parseAsIsoDateTime, useQueryState } from "nuqs";
import type { ReactNode } from "react";
import { HistogramChart } from "@/components/charts/histogram-chart.tsx";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { Provenance } from "@/components/indexes/provenance.tsx";
import { useHydrated, useTimeZone } from "@/components/live/clock.tsx";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { filePages, isScanned } from "@/server/catalog/format.ts";
import type { MeasuredLayout, Measurement } from "@/server/catalog/model/figures.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import { formatWallClock } from "@/server/platform/format/times.ts";
import { LeafOrder } from "./leaf-order.tsx";
import { mapCells } from "./map-cells.ts";
import { PageMap } from "./page-map.tsx";

interface LayoutSliderProps {
  count: number;
  position: number;
  at: string;
  onChange: (position: number) => void;
}

function LayoutSlider({ count, position, at, onChange }: LayoutSliderProps): ReactNode {
  const time = formatWallClock(at, useTimeZone());
  const place = position === count - 1 ? "newest" : `${position + 1} of ${count}`;
  return (
    <div className="flex flex-wrap items-center gap-x-4 border-t px-4 py-2 text-sm">
      <span className="text-muted">Scan shown</span>
      <input
        type="range"
        aria-label="Scan shown"
        aria-valuetext={`${time}, ${place}`}
        min={0}
        max={count - 1}
        value={position}
        disabled={!useHydrated()}
        onChange={({ target }) => onChange(target.valueAsNumber)}
        className="h-6 min-w-32 grow accent-accent"
      />
      <span className="w-56 tabular-nums sm:text-right">
        {time} <span className="text-muted">· {place}</span>
      </span>
    </div>
  );
}

interface IndexLayoutProps {
  index: WatchedIndex;
  layout: MeasuredLayout;
}

/** Null if the layout is older than the newest measurement, which then had another source. */
function measurementOf({ index: { latest }, layout }: IndexLayoutProps): Measurement | null {
  return latest?.measuredAt === layout.measuredAt ? latest : null;
}

function LayoutProvenance(props: IndexLayoutProps): ReactNode {
  const { source, measuredAt } = props.layout;
  return (
    <Provenance of={measurementOf(props) ?? { source, measuredAt, sizeBytes: null, scannedPages: null }} />
  );
}

/** An exact scan has counted every page but the metapage. */
function countedPages({ source, pageMap }: MeasuredLayout): number | null {
  const counts = [...pageMap.leafPages, ...pageMap.internalPages, ...pageMap.freePages];
  return source === "exact" ? counts.reduce((sum, count) => sum + count, 1) : null;
}

function PageMapCard({ slider, ...props }: IndexLayoutProps & { slider: ReactNode }): ReactNode {
  const { layout } = props;
  const measurement = measurementOf(props);
  const sampled = layout.source === "sampled" ? ", and shows only the pages that were sampled" : "";
  return (
    <Card
      title="Page map"
      description={`The file from start to end, by block number. A cell is ${formatCounted(layout.pageMap.cellPages, "page")}${sampled}.`}
      actions={<ExportMenu label="Every stored page map" path={`/indexes/${props.index.id}/page-maps`} />}
      footer={<LayoutProvenance {...props} />}
    >
      {slider}
      <CardBody>
        <PageMap cells={mapCells(layout, measurement ? filePages(measurement) : countedPages(layout))} />
      </CardBody>
    </Card>
  );
}

function LeafCards(props: IndexLayoutProps): ReactNode {
  const { index, layout } = props;
  return (
    <div className="grid gap-4 lg:auto-cols-fr lg:grid-flow-col">
      <Card
        title="Leaf pages by density"
        description={`The number of leaf pages at each density${layout.source === "sampled" ? ", scaled up from the sample" : ""}.`}
        actions={<ExportMenu label="Every stored histogram" path={`/indexes/${index.id}/histograms`} />}
        footer={<LayoutProvenance {...props} />}
      >
        <HistogramChart leafCounts={layout.densityHistogram} fillFactorPercent={index.fillFactorPercent} />
      </Card>
      {index.latest && isScanned(index.latest.source) && <LeafOrder latest={index.latest} />}
    </div>
  );
}

/** The page map and the histogram at one time. The URL holds that time, and without one they follow the newest. */
export function IndexLayout({
  index,
  layouts,
}: {
  index: WatchedIndex;
  layouts: MeasuredLayout[];
}): ReactNode {
  const [at, setAt] = useQueryState("layoutAt", parseAsIsoDateTime);
  const timesMs = layouts.map(({ measuredAt }) => Date.parse(measuredAt));
  const position = Math.max(
    0,
    timesMs.findLastIndex((atMs) => !at || atMs <= at.getTime()),
  );
  const layout = layouts[position];
  if (!layout) return null;
  const slider = layouts.length > 1 && (
    <LayoutSlider
      count={layouts.length}
      position={position}
      at={layout.measuredAt}
      onChange={(chosen) => setAt(chosen === layouts.length - 1 ? null : new Date(timesMs[chosen] ?? 0))}
    />
  );
  return (
    <>
      <PageMapCard {...{ index, layout, slider }} />
      <LeafCards {...{ index, layout }} />
    </>
  );
}
