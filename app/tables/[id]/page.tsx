import type { Metadata } from "next";
import { cache, type ReactNode } from "react";
import { type RouteProps, read, routeId } from "@/app/backend.ts";
import { historyQueryFor } from "@/components/charts/time-range.ts";
import { PARTITIONS_PER_PAGE, tableView } from "@/components/tables/table-partitions.tsx";
import { TableScreen } from "@/components/tables/table-screen.tsx";
import { MOST_FINDINGS } from "@/components/tables/table-verdict.tsx";
import { existingPage } from "@/components/ui/paging.ts";
import { findingQuery } from "@/server/findings/model.ts";

/** Its charts are a quarter of the page wide. */
const MOST_ACTIVITY_POINTS = 100;

/** The page and its title share one reading. */
const readTable = cache((tableId: number) => read((api) => api.getTable(tableId)));

export async function generateMetadata(props: RouteProps): Promise<Metadata> {
  const tableId = await routeId(props);
  const { schema, name, serverName } = await readTable(tableId);
  return { title: `${schema}.${name} · ${serverName}` };
}

export default async function TablePage(props: RouteProps): Promise<ReactNode> {
  const tableId = await routeId(props);
  const view = await tableView.load(props.searchParams);
  const table = await readTable(tableId);
  const limit = PARTITIONS_PER_PAGE;
  const offset = (existingPage(view.page, table.partitionCount ?? 0, limit) - 1) * limit;
  const nowMs = Date.now();
  const [server, findings, droppable, history, activity, partitions] = await read((api) =>
    Promise.all([
      api.getServer(table.serverId),
      api.listFindings(findingQuery.parse({ tableId, state: "all", limit: MOST_FINDINGS })),
      api.sumDroppable({ tableId }),
      api.getTableHistory(tableId, historyQueryFor(view.range, nowMs)),
      api.getTableActivity(tableId, {
        ...historyQueryFor(view.range, nowMs),
        maxPoints: MOST_ACTIVITY_POINTS,
      }),
      table.partitionCount === null ? null : api.listTablePartitions(tableId, { limit, offset }),
    ]),
  );
  return (
    <TableScreen
      {...{ table, server, droppable, history, activity, partitions, nowMs }}
      findings={findings.items}
      range={view.range}
    />
  );
}
