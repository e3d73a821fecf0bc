"use client";

import { debounce, useQueryStates } from "nuqs";
import type { ReactNode } from "react";
import { SearchBox } from "../ui/search-box.tsx";
import { Segmented } from "../ui/segmented.tsx";
import { DatabaseSelect } from "../ui/url-filters.tsx";
import { tableListView } from "./table-view.ts";

const STATES = [
  { value: "present", label: "All" },
  { value: "unpredicted", label: "Unknown bloat" },
  { value: "unindexed", label: "No index" },
] as const;

export function TableFilters({ databases }: { databases: string[] }): ReactNode {
  const [view, setView] = useQueryStates(tableListView.parameters, { shallow: false });
  return (
    <>
      <DatabaseSelect
        databases={databases}
        value={view.database}
        onChange={(database) => setView({ database, page: 1 })}
      />
      <SearchBox
        label="Search tables"
        placeholder="Table or schema"
        value={view.search}
        onChange={(search) => setView({ search, page: 1 }, { limitUrlUpdates: debounce(200) })}
      />
      <Segmented
        label="Show"
        value={view.state}
        options={STATES}
        onChange={(state) => setView({ state, page: 1 })}
      />
    </>
  );
}
