"use client";

import type { ReactNode } from "react";
import { FilterSelect } from "@/components/ui/filter-select.tsx";
import type { Named } from "@/components/ui/named.ts";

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
      value={serverId}
      options={servers.map(({ id, name }) => ({ value: id, label: name }))}
      onChange={onChange}
    />
  );
}
