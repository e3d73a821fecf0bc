"use client";

import { debounce, useQueryStates } from "nuqs";
import type { ReactNode } from "react";
import { DatabaseSelect, FilterSelect } from "@/components/ui/url-filters.tsx";
import { FINDING_KIND_LABELS } from "@/server/findings/format.ts";
import { INDEX_FINDING_KINDS } from "@/server/findings/model.ts";
import { SearchBox } from "../ui/search-box.tsx";
import { Segmented } from "../ui/segmented.tsx";
import { indexView } from "./index-view.ts";

const STATES = [
  { value: "present", label: "Present" },
  { value: "skipped", label: "Skipped" },
  { value: "dropped", label: "Dropped" },
] as const;

const GROUPS = [
  { value: "none", label: "List" },
  { value: "table", label: "By table" },
] as const;

const FINDINGS = [
  { value: "any", label: "With any finding" },
  ...INDEX_FINDING_KINDS.map((kind) => ({ value: kind, label: FINDING_KIND_LABELS[kind] })),
] as const;

export function IndexFilters({ databases, canGroup }: { databases: string[]; canGroup: boolean }): ReactNode {
  const [view, setView] = useQueryStates(indexView.parameters, { shallow: false });
  return (
    <>
      <DatabaseSelect
        databases={databases}
        value={view.database}
        onChange={(database) => setView({ database, offset: 0 })}
      />
      <FilterSelect
        label="Finding"
        allLabel="With or without findings"
        value={view.finding}
        options={FINDINGS}
        onChange={(finding) => setView({ finding, offset: 0 })}
      />
      <SearchBox
        label="Search indexes"
        placeholder="Index, table or schema"
        value={view.search}
        onChange={(search) => setView({ search, offset: 0 }, { limitUrlUpdates: debounce(200) })}
      />
      <Segmented
        label="Show"
        value={view.state}
        options={STATES}
        onChange={(state) => setView({ state, offset: 0 })}
      />
      {canGroup && (
        <Segmented
          label="Grouping"
          value={view.group}
          options={GROUPS}
          onChange={(group) => setView({ group, offset: 0 })}
        />
      )}
    </>
  );
}
