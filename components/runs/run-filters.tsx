"use client";

import { useQueryStates } from "nuqs";
import type { ReactNode } from "react";
import { ServerFilter } from "@/components/fleet/server-filter.tsx";
import type { Named } from "../ui/named.ts";
import { Segmented } from "../ui/segmented.tsx";
import { runViewParameters } from "./run-view.ts";

const SHOWN = [
  { value: "all", label: "All" },
  { value: "problems", label: "Failed or partial" },
] as const;

export function RunFilters({ servers }: { servers: Named[] }): ReactNode {
  const [view, setView] = useQueryStates(runViewParameters, { shallow: false });
  return (
    <>
      <ServerFilter
        servers={servers}
        serverId={view.server}
        onChange={(server) => setView({ server, page: 1 })}
      />
      <Segmented
        label="Show"
        value={view.show}
        options={SHOWN}
        onChange={(show) => setView({ show, page: 1 })}
      />
    </>
  );
}
