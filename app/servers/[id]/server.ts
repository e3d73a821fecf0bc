import type { Metadata } from "next";
import { cache } from "react";
import { type RouteProps, read, routeId } from "@/app/backend.ts";
import type { Server } from "@/server/fleet/model/server.ts";

const readOnce = cache((serverId: number) => read((api) => api.getServer(serverId)));

/** A page and its title share one reading. */
export async function readServer(props: RouteProps): Promise<Server> {
  return readOnce(await routeId(props));
}

export function tabMetadata(tab: string): (props: RouteProps) => Promise<Metadata> {
  return async (props) => ({ title: `${tab} · ${(await readServer(props)).name}` });
}
