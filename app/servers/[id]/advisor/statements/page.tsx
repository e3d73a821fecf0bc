import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { ServerFrame } from "@/components/fleet/server/server-frame.tsx";
import { existingPage, pageQueryFor } from "@/components/ui/paging.ts";
import { StatementsScreen } from "@/components/workload/statements-screen.tsx";
import { statementsHref, statementView } from "@/components/workload/workload-view.ts";
import { readServer, tabMetadata } from "../../server.ts";
import { withTrends } from "../trends.ts";

export const generateMetadata = tabMetadata("Statements");

const ROWS_PER_PAGE = 20;

export default async function StatementsPage(props: RouteProps): Promise<ReactNode> {
  const server = await readServer(props);
  const view = await statementView.load(props.searchParams);
  const query = { sort: view.sort, show: view.show, ...pageQueryFor(view.page, ROWS_PER_PAGE) };
  const [advice, listed] = await read((api) =>
    Promise.all([api.getAdvice(server.id, { limit: 0 }), api.listStatements(server.id, query)]),
  );
  const page = existingPage(view.page, listed.total, ROWS_PER_PAGE);
  if (page !== view.page) redirect(statementsHref(server.id, { ...view, page }));
  const statements = await read((api) => withTrends(api, listed, advice));
  return (
    <ServerFrame server={server} nowMs={Date.now()}>
      <StatementsScreen serverId={server.id} {...{ advice, view, statements }} />
    </ServerFrame>
  );
}
