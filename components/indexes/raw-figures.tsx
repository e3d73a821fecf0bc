import type { ReactNode } from "react";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import { isEmptyIndex } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatCount, formatPercent } from "@/server/platform/format/quantities.ts";
import { Card, CardBody } from "../ui/card.tsx";
import { type Fact, Facts } from "../ui/facts.tsx";
import { Instant } from "../ui/time.tsx";
import { Provenance } from "./provenance.tsx";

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
