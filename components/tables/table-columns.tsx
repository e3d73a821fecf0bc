import type { ReactNode } from "react";
import { formatBriefCoverage } from "@/server/catalog/format.ts";
import { formatBytes, formatCounted } from "@/server/platform/format/quantities.ts";
import { whyBloatIsUnknown } from "@/server/tables/format.ts";
import type { MeasuredTable } from "@/server/tables/model.ts";
import { FindingBadges } from "../findings/finding-badges.tsx";
import { BloatCell } from "../indexes/index-columns.tsx";
import { NameLink } from "../ui/link.tsx";
import { Tag } from "../ui/status.tsx";
import type { Column } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";

// The columns that a server's tables and a table's partitions share.

export function NameCell({
  table,
  withDatabase,
}: {
  table: MeasuredTable;
  withDatabase?: boolean;
}): ReactNode {
  const { id, schema, name, database, partitionCount, latest, findings } = table;
  return (
    <div className="wrap-anywhere">
      <div className="flex flex-wrap items-center gap-x-2 gap-y-0.5">
        <NameLink href={`/tables/${id}`}>
          {schema}.{name}
        </NameLink>
        {partitionCount !== null && <Tag>{formatCounted(partitionCount, "partition")}</Tag>}
        <FindingBadges findings={findings} />
      </div>
      <p className="text-muted text-xs">
        {withDatabase && `${database} · `}
        {latest ? (
          <>
            {formatBriefCoverage(latest)}, <Age at={latest.measuredAt} />
          </>
        ) : (
          "not measured"
        )}
      </p>
    </div>
  );
}

export const TABLE_SIZE: Column<MeasuredTable> = {
  header: "Size",
  numeric: true,
  from: "sm",
  cell: ({ latest }) => formatBytes(latest?.sizeBytes ?? null),
};

export const TABLE_BLOAT: Column<MeasuredTable> = {
  header: "Bloat",
  term: "table bloat",
  numeric: true,
  cell: (table) => (
    <BloatCell latest={table.latest} caveat={whyBloatIsUnknown(table) ?? table.latest?.caveat} />
  ),
};

export const INDEX_SIZE: Column<MeasuredTable> = {
  header: "Index size",
  numeric: true,
  from: "md",
  cell: ({ schema, indexCount, indexBytes }) =>
    indexCount > 0 ? (
      formatBytes(indexBytes)
    ) : (
      // Every system catalog has indexes, but only large ones are listed.
      <span className="text-muted">{schema === "pg_catalog" ? "not watched" : "no index"}</span>
    ),
};

export const INDEX_BLOAT: Column<MeasuredTable> = {
  header: "Index bloat",
  numeric: true,
  from: "md",
  cell: ({ indexCount, reclaimableBytes, unpredictedCount }) =>
    indexCount > 0 &&
    `${reclaimableBytes && unpredictedCount ? "at least " : ""}${formatBytes(reclaimableBytes)}`,
};
