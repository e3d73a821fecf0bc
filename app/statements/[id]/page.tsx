import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read, routeId } from "@/app/backend.ts";
import { historyQueryFor, loadTimeRange } from "@/components/charts/time-range.ts";
import { StatementScreen } from "@/components/workload/statement-screen.tsx";

export const metadata: Metadata = { title: "Statement" };

export default async function StatementPage(props: RouteProps): Promise<ReactNode> {
  const id = await routeId(props, Number.MAX_SAFE_INTEGER);
  const nowMs = Date.now();
  const query = historyQueryFor((await loadTimeRange(props.searchParams)).range, nowMs);
  const statement = await read((api) => api.getStatement(id));
  const [server, advice, { points }] = await read((api) =>
    Promise.all([
      api.getServer(statement.serverId),
      api.getAdvice(statement.serverId, { statementId: id }),
      api.getStatementHistory(id, query),
    ]),
  );
  return <StatementScreen {...{ statement, server, advice, points, nowMs }} from={query.from} />;
}
