import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read, requireRole, routeId } from "@/app/backend.ts";
import { ServerForm } from "@/components/fleet/form/server-form.tsx";

export const metadata: Metadata = { title: "Edit server" };

export default async function EditServerPage(props: RouteProps): Promise<ReactNode> {
  await requireRole("admin");
  const serverId = await routeId(props);
  return <ServerForm server={await read((api) => api.getServer(serverId))} />;
}
