import type { ReactNode } from "react";
import type { RouteProps } from "@/app/backend.ts";
import { IndexFrame } from "@/components/indexes/index-frame.tsx";
import { IndexDetails } from "@/components/indexes/raw-figures.tsx";
import { readIndexPage, titleOfTab } from "../frame.ts";

export const generateMetadata = titleOfTab("Details");

export default async function IndexDetailsPage(props: RouteProps): Promise<ReactNode> {
  const page = await readIndexPage(props);
  return (
    <IndexFrame page={page} tab="details">
      <IndexDetails index={page.index} />
    </IndexFrame>
  );
}
