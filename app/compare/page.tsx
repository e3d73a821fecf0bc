import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { historyQueryFor } from "@/components/charts/time-range.ts";
import type { Compared } from "@/components/compare/compare-chart.tsx";
import { CompareScreen } from "@/components/compare/compare-screen.tsx";
import { compareView, MOST_COMPARED } from "@/components/compare/compare-view.ts";
import { indexQuery } from "@/server/indexes/model.ts";
import type { Api } from "@/server/main/published.ts";
import { isProblem } from "@/server/platform/model/problem.ts";
import type { HistoryQuery } from "@/server/platform/model/series.ts";

export const metadata: Metadata = { title: "Compare indexes" };

const MOST_CANDIDATES = 8;

/** Empty if the index is gone: a saved link still shows the others. */
async function readCompared(api: Api, id: number, query: HistoryQuery): Promise<Compared[]> {
  try {
    return [{ index: await api.getIndex(id), history: await api.getHistory(id, query) }];
  } catch (error) {
    if (isProblem(error) && error.code === "not-found") return [];
    throw error;
  }
}

export default async function ComparePage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await compareView.load(searchParams);
  const query = historyQueryFor(view.range, Date.now());
  const ids = view.ids.slice(0, MOST_COMPARED);
  const compared = (await read((api) => Promise.all(ids.map((id) => readCompared(api, id, query))))).flat();
  const serverId = view.search ? undefined : compared[0]?.index.serverId;
  const { items } = await read((api) =>
    api.listIndexes(indexQuery.parse({ serverId, search: view.search, limit: MOST_CANDIDATES + ids.length })),
  );
  const candidates = items.filter(({ id }) => !ids.includes(id)).slice(0, MOST_CANDIDATES);
  return <CompareScreen {...{ view, compared, candidates }} from={query.from} nowMs={Date.now()} />;
}
