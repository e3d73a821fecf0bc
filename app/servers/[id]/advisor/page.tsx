import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { ServerFrame } from "@/components/fleet/server/server-frame.tsx";
import { existingPage, pageQueryFor } from "@/components/ui/paging.ts";
import { AdvisorOffer } from "@/components/workload/advisor-offer.tsx";
import { AdvisorScreen, SUGGESTIONS_PER_PAGE } from "@/components/workload/advisor-screen.tsx";
import { pagedView } from "@/components/workload/workload-view.ts";
import { isUnderWay } from "@/server/maintenance/model/operation.ts";
import { type Advice, statementQuery } from "@/server/workload/model.ts";
import { readServer, tabMetadata } from "../server.ts";
import { withTrends } from "./trends.ts";

export const generateMetadata = tabMetadata("Advisor");

export default async function AdvisorPage(props: RouteProps): Promise<ReactNode> {
  const nowMs = Date.now();
  const server = await readServer(props);
  const view = await pagedView.load(props.searchParams);
  const content = await read(async (api) => {
    const readPage = (page: number): Promise<Advice> =>
      api.getAdvice(server.id, pageQueryFor(page, SUGGESTIONS_PER_PAGE));
    const asked = await readPage(view.page);
    const page = existingPage(view.page, asked.suggestionTotals.count, SUGGESTIONS_PER_PAGE);
    const advice = page === view.page ? asked : await readPage(page);
    if (!advice.isOn) return <AdvisorOffer server={server} />;
    const advisorId = advice.lastRun?.serverId ?? server.id;
    const [advisor, proofs, operations, top] = await Promise.all([
      advisorId === server.id ? server : api.getServer(advisorId),
      api.listProofs(server.id, { limit: 20, offset: 0 }),
      api.listOperations({ serverId: server.id, kind: "build", status: "unfinished", limit: 10, offset: 0 }),
      api
        .listStatements(server.id, statementQuery.parse({ limit: 5 }))
        .then((one) => withTrends(api, one, advice)),
    ]);
    const builds = operations.items.filter(isUnderWay);
    return <AdvisorScreen {...{ server, advisor, advice, page, proofs, builds, top, nowMs }} />;
  });
  return (
    <ServerFrame server={server} nowMs={nowMs}>
      {content}
    </ServerFrame>
  );
}
