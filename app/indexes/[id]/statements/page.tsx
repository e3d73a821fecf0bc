import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { IndexFrame } from "@/components/indexes/index-frame.tsx";
import { ServedStatements, ServedVerdict } from "@/components/workload/index-statements.tsx";
import { pagedView } from "@/components/workload/workload-view.ts";
import { readIndexPage, titleOfTab } from "../frame.ts";

export const generateMetadata = titleOfTab("Statements");

export default async function IndexStatementsPage(props: RouteProps): Promise<ReactNode> {
  const page = await readIndexPage(props);
  const view = await pagedView.load(props.searchParams);
  const { index } = page;
  const served = await read((api) => api.getIndexStatements(index.id));
  return (
    <IndexFrame page={page} tab="statements">
      <ServedVerdict {...{ index, served }} />
      <ServedStatements {...{ index, served }} page={view.page} />
    </IndexFrame>
  );
}
