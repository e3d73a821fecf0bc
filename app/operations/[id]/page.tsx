import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read, routeId } from "@/app/backend.ts";
import { redirectToExisting } from "@/app/choices.ts";
import { OperationScreen } from "@/components/maintenance/operation-screen.tsx";
import { operationHref, stepView } from "@/components/maintenance/operation-view.ts";
import { pageQueryFor } from "@/components/ui/paging.ts";
import { OPERATION_KIND_LABELS } from "@/server/maintenance/format.ts";

export async function generateMetadata(props: RouteProps): Promise<Metadata> {
  const operationId = await routeId(props);
  const { kind, name, serverName } = await read((api) => api.getOperation(operationId));
  return { title: `${OPERATION_KIND_LABELS[kind]} of ${name} · ${serverName}` };
}

export default async function OperationPage(props: RouteProps): Promise<ReactNode> {
  const operationId = await routeId(props);
  const view = await stepView.load(props.searchParams);
  const operation = await read((api) => api.getOperation(operationId));
  const audit = await read((api) => api.listAudit({ operationId, ...pageQueryFor(view.page) }));
  redirectToExisting((shown) => operationHref(operationId, shown), view, audit.total);
  return <OperationScreen {...{ operation, audit, view }} nowMs={Date.now()} />;
}
