import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { IndexFrame } from "@/components/indexes/index-frame.tsx";
import { ServedStatements, ServedVerdict } from "@/components/workload/index-statements.tsx";
import { LastChange } from "@/components/workload/proofs.tsx";
import { pagedView } from "@/components/workload/workload-view.ts";
import { readIndexPage, titleOfTab } from "../frame.ts";

export const generateMetadata = titleOfTab("Statements");

export default async function IndexStatementsPage(props: RouteProps): Promise<ReactNode> {
  const page = await readIndexPage(props);
  const view = await pagedView.load(props.searchParams);
  const { index } = page;
  const [served, proofs] = await read((api) =>
    Promise.all([api.getIndexStatements(index.id), api.listIndexProofs(index.id, { limit: 1, offset: 0 })]),
  );
  return (
    <IndexFrame page={page} tab="statements">
      <ServedVerdict {...{ index, served }} proof={proofs.items[0]} />
      {proofs.items[0] && <LastChange proof={proofs.items[0]} />}
      <ServedStatements {...{ index, served }} page={view.page} />
    </IndexFrame>
  );
}
