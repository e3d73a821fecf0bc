import type { ReactNode } from "react";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { type Fact, Facts } from "@/components/ui/facts.tsx";
import { Instant } from "@/components/ui/time.tsx";
import { READ_PATH_LABELS } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import { isEmptyIndex } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatCount, formatDuration, formatPercent, UNKNOWN } from "@/server/platform/format/quantities.ts";
import { Provenance } from "./provenance.tsx";

export function ScanCost({ latest }: { latest: Measurement }): ReactNode {
  if (latest.scanMs === null) return null;
  const pages: [label: string, count: number | null][] = [
    ["Index pages scanned", latest.scannedPages],
    ["Table pages visited", latest.visitedTablePages],
    ["Pages found in shared buffers", latest.pagesHit],
    ["Pages read from OS cache or disk", latest.pagesRead],
  ];
  const facts: Fact[] = [
    ["Time, without pauses", formatDuration(latest.scanMs)],
    ["Read path", latest.readPath ? READ_PATH_LABELS[latest.readPath] : UNKNOWN],
    ...pages.flatMap(([label, count]): Fact[] => (count === null ? [] : [[label, formatCount(count)]])),
  ];
  return (
    <Card
      title="Cost of the scan"
      description="What the newest measurement asked of the server."
      footer={<Provenance of={latest} />}
    >
      <CardBody>
        <Facts narrow facts={facts} />
      </CardBody>
    </Card>
  );
}

function leafFacts(latest: Measurement): Fact[] {
  const percent = (value: number | null): string =>
    isEmptyIndex(latest) ? "empty" : formatPercent(value, 2);
  const estimate = (count: number | null): string =>
    `${(latest.source === "sampled" || latest.source === "estimate") && count !== null ? "≈ " : ""}${formatCount(count)}`;
  const rebuilt: Fact = ["Rebuilt size in bytes", estimate(latest.rebuiltBytes)];
  if (latest.source === "estimate") return [rebuilt];
  return [
    rebuilt,
    ["Leaf density", percent(latest.leafDensityPercent)],
    ["Leaf fragmentation", percent(latest.leafFragmentationPercent)],
    ["Internal pages", estimate(latest.internalPages)],
    ["Leaf pages", estimate(latest.leafPages)],
    ["Empty pages", estimate(latest.emptyPages)],
    ["Deleted pages", estimate(latest.deletedPages)],
    ["Tree level", formatCount(latest.treeLevel)],
    ["Entries", estimate(latest.entryCount)],
  ];
}

export function RawFigures({ index, latest }: { index: WatchedIndex; latest: Measurement }): ReactNode {
  const facts: Fact[] = [
    ["Size in bytes", formatCount(latest.sizeBytes)],
    ...(accessMethodOf(index).hasLeaves ? leafFacts(latest) : []),
    ["Measured at", <Instant key="measured" at={latest.measuredAt} />],
    ["First seen", <Instant key="seen" at={index.firstSeenAt} />],
  ];
  return (
    <Card title="Raw figures" footer={<Provenance of={latest} />}>
      <CardBody>
        <Facts facts={facts} />
      </CardBody>
    </Card>
  );
}
