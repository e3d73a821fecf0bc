import type { ReactNode } from "react";
import type { RouteProps } from "@/app/backend.ts";
import { readIndexList } from "@/app/index-list.ts";
import { IndexBrowser } from "@/components/indexes/index-browser.tsx";
import { IndexFrame } from "@/components/indexes/index-frame.tsx";
import { indexTabHref } from "@/components/indexes/index-tabs.ts";
import { readIndexPage, titleOfTab } from "../frame.ts";

export const generateMetadata = titleOfTab("Partitions");

export default async function IndexPartitionsPage(props: RouteProps): Promise<ReactNode> {
  const page = await readIndexPage(props);
  const { id, serverId } = page.index;
  const list = await readIndexList(props, indexTabHref(id, "partitions", page.range), serverId, id);
  return (
    <IndexFrame page={page} tab="partitions">
      <IndexBrowser title="Partitions" {...list} />
    </IndexFrame>
  );
}
