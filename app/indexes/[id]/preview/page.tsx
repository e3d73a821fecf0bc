import type { Metadata } from "next";
import { notFound } from "next/navigation";
import type { ReactNode } from "react";
import { type RouteProps, read, requireRole, routeId } from "@/app/backend.ts";
import { type IndexTarget, previewHref, previewView } from "@/components/maintenance/operation-view.ts";
import { PreviewScreen } from "@/components/maintenance/preview-screen.tsx";
import type { Finding } from "@/server/findings/model.ts";
import { primaryOf } from "@/server/fleet/model/server.ts";
import type { Operation } from "@/server/maintenance/model/operation.ts";
import { idParameter } from "@/server/platform/model/paging.ts";

export async function generateMetadata(props: RouteProps): Promise<Metadata> {
  const indexId = await routeId(props);
  return { title: `Preview · ${(await read((api) => api.getIndex(indexId))).name}` };
}

/** A URL could not hold thousands of names, so it points to the finding or the operation that has them. */
async function partitionsOf({
  indexId,
  kind,
  finding,
  operation,
}: IndexTarget): Promise<string[] | undefined> {
  const id = finding ?? operation;
  if (id == null) return undefined;
  if (!idParameter.safeParse(id).success) notFound();
  const source = await read<Finding | Operation>((api) =>
    finding ? api.getFinding(id) : api.getOperation(id),
  );
  if (source.indexId !== indexId) notFound();
  return ("actions" in source ? source.actions.find((one) => one.operation === kind) : source)?.partitions;
}

export default async function PreviewPage(props: RouteProps): Promise<ReactNode> {
  await requireRole("operator");
  const indexId = await routeId(props);
  const { kind, finding, operation } = await previewView.load(props.searchParams);
  const target = { indexId, kind, finding, operation };
  const partitions = await partitionsOf(target);
  const index = await read((api) => api.getIndex(indexId));
  const primary = primaryOf(await read((api) => api.getServer(index.serverId)));
  return <PreviewScreen key={previewHref(target)} {...{ index, target, partitions, primary }} />;
}
