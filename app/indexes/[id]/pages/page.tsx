import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { IndexLayout } from "@/components/history/index-layout.tsx";
import { IndexFrame } from "@/components/indexes/index-frame.tsx";
import { PageCounts } from "@/components/indexes/raw-figures.tsx";
import { SizeBreakdown } from "@/components/indexes/size-breakdown.tsx";
import { readIndexPage, titleOfTab } from "../frame.ts";

export const generateMetadata = titleOfTab("Pages");

export default async function IndexPagesPage(props: RouteProps): Promise<ReactNode> {
  const page = await readIndexPage(props);
  const { index } = page;
  const { id, latest } = index;
  const [{ layouts }, history] = await read((api) =>
    Promise.all([api.listLayouts(id), latest?.counts ? api.getHistory(id, page.query) : null]),
  );
  return (
    <IndexFrame page={page} tab="pages">
      {latest && <SizeBreakdown latest={latest} />}
      {latest && history && <PageCounts latest={latest} history={history} />}
      <IndexLayout index={index} layouts={layouts} />
    </IndexFrame>
  );
}
