import type { ReactNode } from "react";
import { Card, CardBody, CardEmpty } from "@/components/ui/card.tsx";
import { type Fact, Facts } from "@/components/ui/facts.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { Age, Instant } from "@/components/ui/time.tsx";
import { filePages, formatCountName, READ_PATH_LABELS } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import type { Usage } from "@/server/catalog/model/usage.ts";
import type { History } from "@/server/history/model.ts";
import { isEmptyIndex } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import {
  formatCount,
  formatDuration,
  formatPercent,
  formatShare,
  UNKNOWN,
} from "@/server/platform/format/quantities.ts";
import { lastUsed } from "./last-used.tsx";
import { Provenance } from "./provenance.tsx";

function MeasurementCost({ latest }: { latest: Measurement }): ReactNode {
  if (latest.scanMs === null) return null;
  const pages: [label: string, count: number | null][] = [
    ["Index pages scanned", latest.scannedPages],
    ["Table pages visited", latest.visitedTablePages],
    ["Pages found in shared buffers", latest.pagesHit],
    ["Pages read from OS cache or disk", latest.pagesRead],
  ];
  const facts: Fact[] = [
    ["Measured in, without pauses", formatDuration(latest.scanMs)],
    ["Read path", latest.readPath ? READ_PATH_LABELS[latest.readPath] : UNKNOWN],
    ...pages.flatMap(([label, count]): Fact[] => (count === null ? [] : [[label, formatCount(count)]])),
  ];
  return (
    <Card
      title="Cost of measuring"
      description="The work that the newest measurement caused on the server."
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
  const estimate = (count: number | null, isSampled = false): string =>
    `${(latest.source === "sampled" || latest.source === "estimate" || isSampled) && count !== null ? "≈ " : ""}${formatCount(count)}`;
  const rebuilt: Fact = [
    "Size after rebuild, in bytes",
    estimate(latest.rebuiltBytes, latest.source === "rows"),
  ];
  if (latest.source === "estimate") return [rebuilt];
  if (latest.isDensityImplied) return [rebuilt, ["Implied leaf density", percent(latest.leafDensityPercent)]];
  return [
    rebuilt,
    ["Leaf density", percent(latest.leafDensityPercent)],
    ["Leaf fragmentation", percent(latest.leafFragmentationPercent)],
    ["Internal pages", estimate(latest.internalPages)],
    ["Leaf pages", estimate(latest.leafPages)],
    ["Empty pages", estimate(latest.emptyPages)],
    ["Deleted pages", estimate(latest.deletedPages)],
    ["Sequential links between leaf pages", percent(latest.sequentialPercent)],
    ["Tree level", formatCount(latest.treeLevel)],
    ["Entries", estimate(latest.entryCount)],
  ];
}

function otherFacts({ rebuiltBytes, entryCount, source }: Measurement): Fact[] {
  const facts: (Fact | false)[] = [
    rebuiltBytes !== null && ["Size after rebuild, in bytes", `≈ ${formatCount(rebuiltBytes)}`],
    entryCount !== null && ["Entries", `${source === "sampled" ? "≈ " : ""}${formatCount(entryCount)}`],
  ];
  return facts.filter((fact) => fact !== false);
}

function RawFigures({ index, latest }: { index: WatchedIndex; latest: Measurement }): ReactNode {
  const facts: Fact[] = [
    ["Size, in bytes", formatCount(latest.sizeBytes)],
    ...(accessMethodOf(index).hasLeaves ? leafFacts(latest) : otherFacts(latest)),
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

const isPages = (name: string): boolean => name.endsWith("Pages");

/** A sample's counts are scaled up, except the pending list's, which come from the metapage. */
function countOf(measurement: Measurement | undefined, name: string): string {
  const count = measurement?.counts?.[name];
  if (count === undefined) return UNKNOWN;
  return `${measurement?.source === "sampled" && !name.startsWith("pending") ? "≈ " : ""}${formatCount(count)}`;
}

/** What an index of another kind than B-tree is made of. */
export function PageCounts({ latest, history }: { latest: Measurement; history: History }): ReactNode {
  const { counts } = latest;
  if (!counts) return null;
  const first = history.points.find((point) => point.counts && point.measuredAt !== latest.measuredAt);
  const names = Object.keys(counts).sort(
    (a, b) => Number(isPages(b)) - Number(isPages(a)) || a.localeCompare(b, "en"),
  );
  const pages = filePages(latest);
  const columns: Column<string>[] = [
    { header: "Count", fill: true, cell: formatCountName },
    { header: "Start of range", numeric: true, from: "sm", cell: (name) => countOf(first ?? latest, name) },
    { header: "Newest", numeric: true, cell: (name) => countOf(latest, name) },
    {
      header: "Share of file",
      numeric: true,
      cell: (name) => isPages(name) && pages !== null && formatShare(counts[name] ?? 0, pages),
    },
  ];
  return (
    <Card title="Pages and items" footer={<Provenance of={latest} />}>
      <Table label="Pages and items" columns={columns} rows={names} rowKey={(name) => name} />
    </Card>
  );
}

function IndexUsage({ usage }: { usage: Usage | null }): ReactNode {
  const card = {
    title: "Usage",
    description:
      "Added up over the nodes that Leafwatch watches. Add a standby as a server to count its scans too.",
  };
  if (!usage) {
    return (
      <Card {...card}>
        <CardEmpty>Unknown. The server counts index scans only while track_counts is on.</CardEmpty>
      </Card>
    );
  }
  const footer = (
    <>
      Read <Age at={usage.observedAt} />. Source: the server's counters, added up across resets, without the
      scans of Leafwatch's own snapshots.
    </>
  );
  return (
    <Card {...card} footer={footer}>
      <CardBody>
        <Facts
          narrow
          facts={[
            ["Index scans", formatCount(usage.scanCount)],
            ["Entries read", formatCount(usage.entriesRead)],
            ["Last used", lastUsed({ usage })],
            ["Watching began", <Instant key="since" at={usage.observedSince} />],
          ]}
        />
      </CardBody>
    </Card>
  );
}

export function IndexDetails({ index }: { index: WatchedIndex }): ReactNode {
  const { latest, usage } = index;
  return (
    <>
      {latest && <RawFigures index={index} latest={latest} />}
      <div className="grid gap-4 lg:auto-cols-fr lg:grid-flow-col">
        <IndexUsage usage={usage} />
        {latest && <MeasurementCost latest={latest} />}
      </div>
    </>
  );
}
