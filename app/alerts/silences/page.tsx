import type { Metadata } from "next";
import type { ReactNode } from "react";
import { everyItem, read } from "@/app/backend.ts";
import { SilencesScreen } from "@/components/alerts/silences-screen.tsx";
import { readServerChoices } from "../../choices.ts";

export const metadata: Metadata = { title: "Silences" };

export default async function SilencesPage(): Promise<ReactNode> {
  const silences = await read((api) => everyItem((query) => api.listSilences(query)));
  return <SilencesScreen silences={silences} {...(await readServerChoices())} />;
}
