"use client";

import { useQueryStates } from "nuqs";
import type { ReactNode } from "react";
import { WORKLOAD_LABELS } from "@/server/lab/format.ts";
import type { LabWorkload } from "@/server/lab/model.ts";
import { FilterSelect } from "../ui/filter-select.tsx";
import { labCompareParameters } from "./lab-view.ts";

export function WorkloadFilter({ workloads }: { workloads: LabWorkload[] }): ReactNode {
  const [view, setView] = useQueryStates(labCompareParameters, { shallow: false });
  return (
    <FilterSelect
      label="Workload"
      allLabel="All workloads"
      value={view.workload}
      options={workloads.map((value) => ({ value, label: WORKLOAD_LABELS[value] }))}
      onChange={(workload) => setView({ workload, page: 1 })}
    />
  );
}
