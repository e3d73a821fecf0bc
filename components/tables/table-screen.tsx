import { ChartLine } from "lucide-react";
import type { ReactNode } from "react";
import type { Droppable } from "@/server/indexes/model.ts";
import { formatBytes, formatCount, formatCounted, formatShare } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { MOST_DROPPED_INDEXES, type TableDetails, type TablePartition } from "@/server/tables/model.ts";
import { compareView, MOST_COMPARED } from "../compare/compare-view.ts";
import { FindingCard } from "../findings/finding-card.tsx";
import { ServerNotice } from "../fleet/server/server-status.tsx";
import { ReclaimableStats } from "../indexes/reclaimable.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { refreshIntervalMs } from "../live/refresh-interval.ts";
import { PageHeader, serverTrail } from "../shell/page-header.tsx";
import { ButtonLink } from "../ui/button.tsx";
import { Card } from "../ui/card.tsx";
import { TextLink } from "../ui/link.tsx";
import { Stat, Stats } from "../ui/stats.tsx";
import { Tag } from "../ui/status.tsx";
import { Age } from "../ui/time.tsx";
import { DroppedIndexes, TableIndexes } from "./table-indexes.tsx";
import { TablePartitions } from "./table-partitions.tsx";
import { TableVerdict, type TableVerdictProps } from "./table-verdict.tsx";

function TableHeader({ table }: { table: TableDetails }): ReactNode {
  const { parent, database, indexes } = table;
  const largest = indexes.toSorted((a, b) => (b.latest?.sizeBytes ?? 0) - (a.latest?.sizeBytes ?? 0));
  const ids = largest.slice(0, MOST_COMPARED).map(({ id }) => id);
  return (
    <PageHeader
      trail={serverTrail(table)}
      title={`${table.schema}.${table.name}`}
      subtitle={
        parent ? (
          <>
            A partition of{" "}
            <TextLink href={`/tables/${parent.id}`}>
              {parent.schema}.{parent.name}
            </TextLink>{" "}
            in the database {database}
          </>
        ) : (
          `A table in the database ${database}`
        )
      }
      badges={
        <>
          {table.partitionCount !== null && <Tag>partitioned</Tag>}
          {table.droppedAt && <Tag warning>dropped</Tag>}
        </>
      }
      actions={
        ids.length > 1 && (
          <ButtonLink href={compareView.href("/compare", { ids })} icon={<ChartLine />}>
            {ids.length < indexes.length ? `Compare the ${ids.length} largest` : "Compare its indexes"}
          </ButtonLink>
        )
      }
    />
  );
}

interface TableScreenProps extends TableVerdictProps {
  droppable: Droppable;
  partitions: Page<TablePartition> | null;
}

function TableFigures({ table, droppable }: TableScreenProps): ReactNode {
  const { heapBytes, rowCount, indexBytes, listedAt, partitionCount } = table;
  const unsized = table.unsizedPartitionCount;
  const footer = (
    <>
      {listedAt && (
        <>
          Read <Age at={listedAt} />.{" "}
        </>
      )}
      The table's size and rows are from the catalog, as of its last VACUUM or ANALYZE.
      {partitionCount !== null && ` The figures are totals of ${formatCounted(partitionCount, "partition")}.`}
      {unsized > 0 && ` The size of ${formatCounted(unsized, "partition")} is unknown, and is left out.`}
    </>
  );
  const isComparable = indexBytes !== null && heapBytes !== null && heapBytes > 0 && unsized === 0;
  return (
    <Stats footer={footer}>
      <Stat label="Table size" value={formatBytes(heapBytes)} note="Without TOAST" />
      <Stat label="Rows" value={formatCount(rowCount && Math.round(rowCount))} note="Estimated" />
      <Stat
        label="Index size"
        value={formatBytes(indexBytes)}
        note={isComparable && `${formatShare(indexBytes, heapBytes)} of the table's size`}
      />
      <ReclaimableStats {...table} sizeBytes={indexBytes} droppable={droppable} />
    </Stats>
  );
}

export function TableScreen(props: TableScreenProps): ReactNode {
  const { table, server, open, heldBack, partitions, nowMs } = props;
  const { indexes, droppedIndexes, droppedAt } = table;
  const own = [...open.items, ...heldBack].filter(
    ({ subjectKind, tableId }) => subjectKind === "table" && tableId === table.id,
  );
  return (
    <>
      <TableHeader table={table} />
      <TableVerdict {...props} />
      {!droppedAt && table.isWatched && <ServerNotice server={server} nowMs={nowMs} />}
      {own.map((finding) => (
        <FindingCard key={finding.id} finding={finding} nowMs={nowMs} />
      ))}
      {indexes.length > 0 && <TableFigures {...props} />}
      {!droppedAt && (
        <Card
          title="Indexes"
          description={
            indexes.length > 1 &&
            "Sorted by their columns. Highlighted columns are also the leading columns of another index."
          }
        >
          <TableIndexes indexes={indexes} findings={open.items} />
        </Card>
      )}
      {partitions && <TablePartitions tableId={table.id} page={partitions} />}
      {droppedIndexes.length > 0 && (
        <Card
          title="Dropped indexes"
          description={`With their last figures.${droppedIndexes.length < MOST_DROPPED_INDEXES ? "" : ` Only the newest ${MOST_DROPPED_INDEXES} are listed.`}`}
        >
          <DroppedIndexes indexes={droppedIndexes} />
        </Card>
      )}
      <LiveRefresh intervalMs={refreshIntervalMs([server], nowMs)} />
    </>
  );
}
