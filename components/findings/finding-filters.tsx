"use client";

import { useQueryStates } from "nuqs";
import type { ReactNode } from "react";
import { ServerFilter } from "@/components/fleet/server-filter.tsx";
import { FINDING_KIND_LABELS, FINDING_STATE_LABELS, SEVERITY_LABELS } from "@/server/findings/format.ts";
import { FINDING_KINDS, FINDING_STATES, SEVERITIES } from "@/server/findings/model.ts";
import { FilterSelect } from "../ui/filter-select.tsx";
import type { Named } from "../ui/named.ts";
import { Segmented } from "../ui/segmented.tsx";
import { findingViewParameters } from "./finding-view.ts";

const STATES = [
  ...FINDING_STATES.map((value) => ({ value, label: FINDING_STATE_LABELS[value] })),
  { value: "all", label: "All" },
] as const;

export function FindingFilters({ servers }: { servers: Named[] }): ReactNode {
  const [view, setView] = useQueryStates(findingViewParameters, { shallow: false });
  return (
    <div className="flex flex-wrap items-center gap-2">
      <div className="grow">
        <Segmented
          label="State"
          value={view.state}
          options={STATES}
          onChange={(state) => setView({ state, page: 1 })}
        />
      </div>
      <ServerFilter
        servers={servers}
        serverId={view.server}
        onChange={(server) => setView({ server, page: 1 })}
      />
      <FilterSelect
        label="Kind"
        allLabel="All kinds"
        value={view.kind}
        options={FINDING_KINDS.map((value) => ({ value, label: FINDING_KIND_LABELS[value] }))}
        onChange={(kind) => setView({ kind, page: 1 })}
      />
      <FilterSelect
        label="Severity"
        allLabel="All severities"
        value={view.severity}
        options={SEVERITIES.map((value) => ({ value, label: SEVERITY_LABELS[value] }))}
        onChange={(severity) => setView({ severity, page: 1 })}
      />
    </div>
  );
}
