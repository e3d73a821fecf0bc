import type { ReactNode } from "react";
import { formatCoverage } from "@/server/catalog/format/labels.ts";
import { formatTable } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatBytes, formatPercent } from "@/server/platform/format/quantities.ts";
import { LineSample } from "../charts/line-styles.tsx";
import { FindingBadges } from "../findings/finding-badges.tsx";
import { wastePercent } from "../indexes/waste.ts";
import { Link } from "../ui/link.tsx";
import { Tag } from "../ui/status.tsx";
import type { Column } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";

export function placeOf(index: WatchedIndex): string {
  return `${index.serverName} · ${index.database} · ${formatTable(index)}`;
}

export function columnsWith(
  action: (index: WatchedIndex) => ReactNode,
  ids: number[],
): Column<WatchedIndex>[] {
  return [
    {
      header: "Index",
      fill: true,
      cell: (index) => (
        <div className="flex flex-wrap items-center gap-x-2">
          {ids.includes(index.id) && <LineSample position={ids.indexOf(index.id)} />}
          <Link href={`/indexes/${index.id}`} className="wrap-anywhere font-medium hover:underline">
            {index.name}
          </Link>
          {index.droppedAt && <Tag>dropped</Tag>}
          <FindingBadges findings={index.findings} />
          <span className="truncate text-muted text-xs">{placeOf(index)}</span>
        </div>
      ),
    },
    {
      header: "Waste",
      term: "waste",
      numeric: true,
      from: "sm",
      cell: ({ latest }) => formatPercent(wastePercent(latest)),
    },
    {
      header: "Density",
      term: "density",
      numeric: true,
      from: "md",
      cell: ({ latest }) => formatPercent(latest?.leafDensityPercent ?? null),
    },
    {
      header: "Size",
      numeric: true,
      from: "sm",
      cell: ({ latest }) => formatBytes(latest?.sizeBytes ?? null),
    },
    {
      header: "Source",
      from: "lg",
      cell: ({ latest }) => (
        <span className="text-muted text-xs">
          {latest ? (
            <>
              {formatCoverage(latest)} · <Age at={latest.measuredAt} />
            </>
          ) : (
            "never measured"
          )}
        </span>
      ),
    },
    { header: "Chart", numeric: true, cell: action },
  ];
}
