import { ChartLine } from "lucide-react";
import type { ReactNode } from "react";
import type { TableHistory } from "@/server/history/model.ts";
import type { Droppable } from "@/server/indexes/model.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import {
  MOST_DROPPED_INDEXES,
  type TableActivityHistory,
  type TableDetails,
  type TablePartition,
} from "@/server/tables/model.ts";
import type { TimeRange } from "../charts/time-range.ts";
import { compareView, MOST_COMPARED } from "../compare/compare-view.ts";
import { ServerNotice } from "../fleet/server/server-status.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { refreshIntervalMs } from "../live/refresh-interval.ts";
import { PageHeader, serverTrail } from "../shell/page-header.tsx";
import { ButtonLink } from "../ui/button.tsx";
import { Card } from "../ui/card.tsx";
import { TextLink } from "../ui/link.tsx";
import { Tag } from "../ui/status.tsx";
import { TableActivity } from "./table-activity.tsx";
import { TableFigures } from "./table-figures.tsx";
import { DroppedIndexes, TableIndexes } from "./table-indexes.tsx";
import { TablePartitions } from "./table-partitions.tsx";
import { SizeHistory, SpaceBreakdown } from "./table-space.tsx";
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
          {table.isPartitioned && <Tag>partitioned</Tag>}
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
  history: TableHistory;
  activity: TableActivityHistory;
  range: TimeRange;
  partitions: Page<TablePartition> | null;
}

export function TableScreen(props: TableScreenProps): ReactNode {
  const { table, server, findings, droppable, history, range, partitions, nowMs } = props;
  const { indexes, droppedIndexes, droppedAt, latest } = table;
  return (
    <>
      <TableHeader table={table} />
      <TableVerdict {...props} />
      {!droppedAt && table.isWatched && <ServerNotice server={server} nowMs={nowMs} />}
      {!droppedAt && <TableFigures {...{ table, droppable }} />}
      {!droppedAt && latest && <SpaceBreakdown latest={latest} />}
      <SizeHistory {...{ table, history, range, nowMs }} />
      {!droppedAt && <TableActivity activity={props.activity} />}
      {!droppedAt && (
        <Card
          title="Indexes"
          description={
            indexes.length > 1 &&
            "Sorted by their columns. Highlighted columns are also the leading columns of another index."
          }
        >
          <TableIndexes indexes={indexes} findings={findings.filter(({ state }) => state === "open")} />
        </Card>
      )}
      {partitions && <TablePartitions tableId={table.id} page={partitions} range={range} />}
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
