import { redirect } from "next/navigation";
import type { SearchParams } from "nuqs/server";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import type { IndexPage } from "@/components/indexes/index-frame.tsx";
import { IndexOverview } from "@/components/indexes/index-overview.tsx";
import { indexView } from "@/components/indexes/index-view.ts";
import { FINDING_STATES, type Finding, findingQuery } from "@/server/findings/model.ts";
import type { Api } from "@/server/main/published.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { inForce } from "@/server/thresholds/model.ts";
import { readIndexPage, titleOfTab } from "./frame.ts";

export const generateMetadata = titleOfTab();

/** In 0.1.0 the partition list and the page map were on this page, and links to them are still about. */
function redirectToTab({ index, hasTab }: IndexPage, search: SearchParams): void {
  const isList = Object.keys(indexView.parameters).some((name) => name in search);
  const tab = isList && hasTab.partitions ? "partitions" : "layoutAt" in search && hasTab.pages && "pages";
  if (!tab) return;
  const pairs = Object.entries(search).flatMap(([name, value = []]) =>
    [value].flat().map((one) => [name, one]),
  );
  redirect(`/indexes/${index.id}/${tab}?${new URLSearchParams(pairs)}`);
}

/** Most indexes have never had a finding, and one look shows that. */
async function listByState(api: Api, indexId: number): Promise<Page<Finding>[]> {
  const list = (state: string): Promise<Page<Finding>> =>
    api.listFindings(findingQuery.parse({ indexId, state, limit: 10 }));
  return (await list("all")).total === 0 ? [] : Promise.all(FINDING_STATES.map(list));
}

export default async function IndexOverviewPage(props: RouteProps): Promise<ReactNode> {
  const page = await readIndexPage(props);
  redirectToTab(page, await props.searchParams);
  const indexId = page.index.id;
  const proofs = await read((api) => api.listIndexProofs(indexId, { limit: 1, offset: 0 }));
  const [history, findings, forecast, thresholds, integrity] = await read((api) =>
    Promise.all([
      api.getHistory(indexId, page.query),
      listByState(api, indexId),
      api.getForecast(indexId),
      api.getIndexThresholds(indexId),
      api.getIndexIntegrity(indexId),
    ]),
  );
  // A closed finding that is still dismissed or snoozed comes in two of the lists.
  const listed = findings.flatMap(({ items }) => items);
  const distinct = [...new Map(listed.map((finding) => [finding.id, finding])).values()];
  const unlistedCount = findings.reduce((sum, { total }) => sum + total, 0) - listed.length;
  return (
    <IndexOverview
      {...{ page, history, forecast, integrity }}
      thresholds={inForce(thresholds)}
      proof={proofs.items[0]}
      findings={distinct}
      findingCount={distinct.length + unlistedCount}
    />
  );
}
