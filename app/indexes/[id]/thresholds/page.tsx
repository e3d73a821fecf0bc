import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { IndexFrame } from "@/components/indexes/index-frame.tsx";
import { ThresholdsCard } from "@/components/thresholds/thresholds-card.tsx";
import { readIndexPage, titleOfTab } from "../frame.ts";

export const generateMetadata = titleOfTab("Thresholds");

export default async function IndexThresholdsPage(props: RouteProps): Promise<ReactNode> {
  const page = await readIndexPage(props);
  const settings = await read((api) => api.getIndexThresholds(page.index.id));
  return (
    <IndexFrame page={page} tab="thresholds">
      <ThresholdsCard scope="index" id={page.index.id} settings={settings} isOpen />
    </IndexFrame>
  );
}
