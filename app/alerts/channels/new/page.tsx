import type { Metadata } from "next";
import type { ReactNode } from "react";
import { requireRole } from "@/app/backend.ts";
import { ChannelForm } from "@/components/alerts/channel-form.tsx";
import { readServerChoices } from "../../../choices.ts";

export const metadata: Metadata = { title: "Add a channel" };

export default async function NewChannelPage(): Promise<ReactNode> {
  await requireRole("admin");
  return <ChannelForm knownTags={(await readServerChoices()).knownTags} />;
}
