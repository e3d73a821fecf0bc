"use client";

import type { ReactNode } from "react";
import { FilterSelect } from "../ui/filter-select.tsx";
import type { Named } from "../ui/named.ts";

interface ServerFilterProps {
  servers: Named[];
  /** Null is every server. */
  serverId: number | null;
  onChange: (serverId: number | null) => void;
}

export function ServerFilter({ servers, serverId, onChange }: ServerFilterProps): ReactNode {
  return (
    <FilterSelect
      label="Server"
      allLabel="All servers"
      value={String(serverId ?? "")}
      options={servers.map(({ id, name }) => ({ value: String(id), label: name }))}
      onChange={(id) => onChange(id ? Number(id) : null)}
    />
  );
}
