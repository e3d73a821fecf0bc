"use client";

import { useQueryStates } from "nuqs";
import type { ReactNode } from "react";
import { ServerFilter } from "@/components/fleet/server-filter.tsx";
import { FilterSelect } from "@/components/ui/filter-select.tsx";
import type { Named } from "@/components/ui/named.ts";
import { OPERATION_KINDS } from "@/server/findings/model.ts";
import { OPERATION_KIND_LABELS, OPERATION_STATUS_LABELS } from "@/server/maintenance/format.ts";
import { OPERATION_STATUSES } from "@/server/maintenance/model/operation.ts";
import { operationViewParameters } from "./operation-view.ts";

const KINDS = OPERATION_KINDS.map((value) => ({ value, label: OPERATION_KIND_LABELS[value] }));
const STATUSES = [
  { value: "unfinished", label: "Unfinished" },
  ...OPERATION_STATUSES.map((value) => ({ value, label: OPERATION_STATUS_LABELS[value] })),
] as const;

export function OperationFilters({ servers }: { servers: Named[] }): ReactNode {
  const [view, setView] = useQueryStates(operationViewParameters, { shallow: false });
  return (
    <>
      <ServerFilter
        servers={servers}
        serverId={view.server}
        onChange={(server) => setView({ server, page: 1 })}
      />
      <FilterSelect
        label="Kind"
        allLabel="All kinds"
        value={view.kind}
        options={KINDS}
        onChange={(kind) => setView({ kind, page: 1 })}
      />
      <FilterSelect
        label="Status"
        allLabel="Any status"
        value={view.status}
        options={STATUSES}
        onChange={(status) => setView({ status, page: 1 })}
      />
    </>
  );
}
