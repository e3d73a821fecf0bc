import type { Metadata } from "next";
import type { ReactNode } from "react";
import { read } from "@/app/backend.ts";
import { ChannelsScreen } from "@/components/alerts/channels-screen.tsx";
import { readChannels } from "../../choices.ts";

export const metadata: Metadata = { title: "Channels" };

export default async function ChannelsPage(): Promise<ReactNode> {
  return (
    <ChannelsScreen channels={await readChannels()} settings={await read((api) => api.getAlertSettings())} />
  );
}
