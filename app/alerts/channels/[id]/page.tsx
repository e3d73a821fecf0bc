import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read, requireRole, routeId } from "@/app/backend.ts";
import { ChannelForm } from "@/components/alerts/channel-form.tsx";
import { readServerChoices } from "../../../choices.ts";

export const metadata: Metadata = { title: "Edit channel" };

export default async function EditChannelPage(props: RouteProps): Promise<ReactNode> {
  await requireRole("admin");
  const id = await routeId(props);
  const channel = await read((api) => api.getChannel(id));
  return <ChannelForm channel={channel} knownTags={(await readServerChoices()).knownTags} />;
}
