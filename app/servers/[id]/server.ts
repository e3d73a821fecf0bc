import type { Metadata } from "next";
import { cache } from "react";
import { type RouteProps, read, routeId } from "@/app/backend.ts";
import type { NodeCoverage } from "@/components/integrity/integrity-view.ts";
import { otherNodes, type Server } from "@/server/fleet/model/server.ts";
import type { Api } from "@/server/main/published.ts";

const readOnce = cache((serverId: number) => read((api) => api.getServer(serverId)));

/** A page and its title share one reading. */
export async function readServer(props: RouteProps): Promise<Server> {
  return readOnce(await routeId(props));
}

export function tabMetadata(tab: string): (props: RouteProps) => Promise<Metadata> {
  return async (props) => ({ title: `${tab} · ${(await readServer(props)).name}` });
}

/** Its own first, and then that of each other node of its cluster. */
export function readCoverage(api: Api, server: Server): Promise<[NodeCoverage, ...NodeCoverage[]]> {
  const covered = async (node: Server): Promise<NodeCoverage> => ({
    server: node,
    coverage: await api.getServerIntegrity(node.id),
  });
  return Promise.all([
    covered(server),
    ...otherNodes(server).map(({ serverId }) => api.getServer(serverId).then(covered)),
  ]);
}
