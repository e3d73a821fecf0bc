import type { Metadata } from "next";
import { cache, type ReactNode } from "react";
import { type RouteProps, read, routeId } from "@/app/backend.ts";
import { PARTITIONS_PER_PAGE, tableView } from "@/components/tables/table-partitions.tsx";
import { TableScreen } from "@/components/tables/table-screen.tsx";
import { existingPage } from "@/components/ui/paging.ts";
import { findingQuery } from "@/server/findings/model.ts";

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
  const [server, open, all, droppable, partitions] = await read((api) =>
    Promise.all([
      api.getServer(table.serverId),
      api.listFindings(findingQuery.parse({ tableId, limit: 200 })),
      // Closed findings come last, so the limit cuts those off first.
      api.listFindings(findingQuery.parse({ tableId, state: "all", limit: 200 })),
      api.sumDroppable({ tableId }),
      table.partitionCount ? api.listTablePartitions(tableId, { limit, offset }) : null,
    ]),
  );
  const heldBack = all.items.filter(({ state }) => state !== "open" && state !== "closed");
  return <TableScreen {...{ table, server, open, heldBack, droppable, partitions }} nowMs={Date.now()} />;
}
