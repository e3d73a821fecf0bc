import type { Metadata } from "next";
import type { ReactNode } from "react";
import { everyItem, findById, type RouteProps, read } from "@/app/backend.ts";
import { readServers, redirectToExisting } from "@/app/choices.ts";
import { operationsHref, operationView } from "@/components/maintenance/operation-view.ts";
import { OperationsScreen } from "@/components/maintenance/operations-screen.tsx";
import { onlyNames } from "@/components/ui/named.ts";
import { pageQueryFor } from "@/components/ui/paging.ts";

export const metadata: Metadata = { title: "Rebuilds" };

export default async function OperationsPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await operationView.load(searchParams);
  const servers = await readServers();
  const serverId = servers.find(({ id }) => id === view.server)?.id;
  const index = await read((api) => findById(view.index, (id) => api.getIndex(id)));
  const filters = {
    serverId,
    indexId: index?.id,
    kind: view.kind ?? undefined,
    status: view.status ?? undefined,
  };
  const [operations, unfinished, totals, pause] = await read((api) =>
    Promise.all([
      api.listOperations({ ...filters, ...pageQueryFor(view.page) }),
      everyItem((query) => api.listOperations({ ...query, status: "unfinished" })),
      api.getFleetTotals(),
      api.getMaintenancePause(),
    ]),
  );
  const found = { server: serverId ?? null, index: index?.id ?? null };
  redirectToExisting(operationsHref, view, operations.total, found);
  return (
    <OperationsScreen
      {...{ view, operations, unfinished, totals, pause }}
      servers={onlyNames(servers)}
      indexName={index?.name ?? null}
    />
  );
}
