import { useEffect, useState } from "react";
import { request } from "@/components/live/request.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import type { ProblemBody } from "@/server/platform/model/problem.ts";
import type { MeasuredTable } from "@/server/tables/model.ts";

const PAGE_SIZE = 25;
const PAUSE_MS = 120;

export interface Matches {
  /** The text that was searched for, which lags behind what is typed. */
  search: string;
  indexes: WatchedIndex[];
  total: number;
  /** The first of those that no index leads to. */
  tables: MeasuredTable[];
  tableTotal: number;
  problem: ProblemBody | null;
}

/** An index of exactly that name comes first, and then those with the most bloat. */
export function useIndexSearch(search: string): { matches: Matches | null; loadMore: () => void } {
  const [matches, setMatches] = useState<Matches | null>(null);
  const [more, setMore] = useState<Matches | null>(null);
  const earlier = more?.search === search ? more : null;

  useEffect(() => {
    if (!earlier) setMore(null);
    if (search === "") return setMatches(null);
    let isWanted = true;
    const timer = setTimeout(async () => {
      const kept = earlier?.indexes ?? [];
      const query = new URLSearchParams({ search, limit: String(PAGE_SIZE), offset: String(kept.length) });
      const tableQuery = new URLSearchParams({ search, state: "unindexed", limit: String(PAGE_SIZE) });
      const [{ value, problem }, bare] = await Promise.all([
        request<Page<WatchedIndex>>("GET", `/indexes?${query}`),
        request<Page<MeasuredTable>>("GET", `/tables/space?${tableQuery}`),
      ]);
      const [tables, tableTotal] = [bare.value?.items ?? [], bare.value?.total ?? 0];
      // A snapshot between two pages can reorder the list.
      const added = (value?.items ?? []).filter(({ id }) => !kept.some((index) => index.id === id));
      const indexes = [...kept, ...added];
      if (isWanted)
        setMatches({
          search,
          indexes,
          total: value?.total ?? 0,
          tables,
          tableTotal,
          problem: problem ?? bare.problem,
        });
    }, PAUSE_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [search, earlier]);

  return { matches, loadMore: () => setMore(matches) };
}
