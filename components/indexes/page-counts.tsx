import type { ReactNode } from "react";
import { filePages, formatCountName } from "@/server/catalog/format.ts";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import type { History } from "@/server/history/model.ts";
import { formatCount, formatShare, UNKNOWN } from "@/server/platform/format/quantities.ts";
import { Card } from "../ui/card.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Provenance } from "./provenance.tsx";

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
